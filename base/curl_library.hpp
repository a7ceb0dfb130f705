#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

namespace rankcast {

/// libcurl brings thirty libraries, which would slow the start of every command. So it is opened when first needed.
class CurlLibrary {
    template <class Function>
    Function* find(const char* name) {
        void* function = library_ != nullptr ? dlsym(library_, name) : nullptr;
        is_whole_ &= function != nullptr;
        return reinterpret_cast<Function*>(function);
    }

    void* library_ = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    bool is_whole_ = true;

public:
    /// Null without libcurl 7.87 or later.
    static const CurlLibrary* open() {
        static const CurlLibrary library;
        return library.is_whole_ ? &library : nullptr;
    }

    decltype(curl_easy_init)* init = find<decltype(curl_easy_init)>("curl_easy_init");
    decltype(curl_easy_cleanup)* cleanup = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
    decltype(curl_easy_setopt)* set = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
    decltype(curl_easy_perform)* perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
    decltype(curl_easy_getinfo)* info = find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
    decltype(curl_easy_header)* header = find<decltype(curl_easy_header)>("curl_easy_header");
    decltype(curl_easy_strerror)* explain = find<decltype(curl_easy_strerror)>("curl_easy_strerror");
    decltype(curl_slist_append)* append_line = find<decltype(curl_slist_append)>("curl_slist_append");
    decltype(curl_slist_free_all)* free_lines = find<decltype(curl_slist_free_all)>("curl_slist_free_all");
    decltype(curl_multi_init)* multi_init = find<decltype(curl_multi_init)>("curl_multi_init");
    decltype(curl_multi_cleanup)* multi_cleanup = find<decltype(curl_multi_cleanup)>("curl_multi_cleanup");
    decltype(curl_multi_add_handle)* multi_add = find<decltype(curl_multi_add_handle)>("curl_multi_add_handle");
    decltype(curl_multi_remove_handle)* multi_remove =
        find<decltype(curl_multi_remove_handle)>("curl_multi_remove_handle");
    decltype(curl_multi_perform)* multi_perform = find<decltype(curl_multi_perform)>("curl_multi_perform");
    decltype(curl_multi_poll)* multi_poll = find<decltype(curl_multi_poll)>("curl_multi_poll");
    decltype(curl_multi_info_read)* multi_read = find<decltype(curl_multi_info_read)>("curl_multi_info_read");
};

}  // namespace rankcast
