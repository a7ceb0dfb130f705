#pragma once

#include "check/logs/progress.hpp"
#include "report/page.hpp"

/// How far each rank came by a job's logs. Private to this folder, as page.hpp is.
namespace rankcast {

/// Starts with a blank line. It and the sections are empty if there are no rows.
std::string progress_text(const JobProgress& progress);
Section start_up_section(const JobProgress& progress);
Section progress_section(const JobProgress& progress);
Json progress_json(const JobProgress& progress);

}  // namespace rankcast
