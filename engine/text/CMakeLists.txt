rankcast_library(rankcast_text
    SOURCES added_tokens.cpp bpe.cpp byte_alphabet.cpp pattern.cpp pre_tokenizer.cpp text_stream.cpp tokenizer.cpp
            tokenizer_file.cpp unicode.cpp
    PUBLIC rankcast_base
    PRIVATE nlohmann_json::nlohmann_json PkgConfig::pcre2 PkgConfig::utf8proc)
