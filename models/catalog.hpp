#pragma once

#include <string>
#include <vector>

#include "base/field.hpp"
#include "models/config.hpp"

namespace rankcast {

/// Hugging Face ids that share one shape.
struct CatalogModel {
    std::vector<std::string> ids;
    Config config;
};

std::vector<CatalogModel> model_catalog();

/// Finds an id, with or without its organisation, in any letter case. The result holds only the id that matched.
CatalogModel find_catalog_model(const Field& id);

}  // namespace rankcast
