#include "models/catalog.hpp"

#include <span>

#include "base/embedded.hpp"
#include "base/text.hpp"

namespace rankcast {

std::span<const EmbeddedFile> model_catalog_files();

std::vector<CatalogModel> model_catalog() {
    std::vector<CatalogModel> catalog;
    for (const EmbeddedFile& file : model_catalog_files()) {
        for (const Config& entry : Config::parse(file.text, std::string(file.name)).sections("models")) {
            catalog.push_back({entry.texts("ids"), entry});
        }
    }
    return catalog;
}

CatalogModel find_catalog_model(const Field& id) {
    const std::string wanted = lower_case(id.text);
    std::vector<std::string> known;
    for (const CatalogModel& entry : model_catalog()) {
        for (const std::string& candidate : entry.ids) {
            const std::string name = lower_case(candidate);
            if (name == wanted || name.ends_with("/" + wanted)) return {{candidate}, entry.config};
            known.push_back(id.text.find('/') == std::string::npos ? candidate.substr(candidate.find('/') + 1)
                                                                   : candidate);
        }
    }
    id.refuse(in_quotes(id.text) + " is not a file, a folder or a built-in model",
              suggest(id.text, known, "give the path of its config.json, or see `rankcast list models`"));
}

}  // namespace rankcast
