#pragma once

#include <string>
#include <vector>

namespace rankcast {

/// What one call of `rankcast.choose` returned.
struct ProgramChoice {
    int rank = 0;
    std::string source;
    std::string value;  ///< as Python prints it
    int option = 0;
};

/// How far a script's paths were followed.
struct ProgramRuns {
    int runs = 0;
    bool are_all = false;
    std::vector<ProgramChoice> choices;  ///< of the run that the verdict is about
    std::string torch_version;
    std::vector<std::string> ran;  ///< the parts of an engine, in sentences, as are the next
    std::vector<std::string> replaced;
};

}  // namespace rankcast
