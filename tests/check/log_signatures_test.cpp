#include <set>

#include "base/regex.hpp"
#include "base/yaml.hpp"
#include "check/logs/signatures.hpp"
#include "check/readers/load_trace.hpp"
#include "tests/check/log_writing.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace rankcast::testing {

TEST_CASE("every signature has its own id and a source, and one that is reported has a message and a fix") {
    std::set<std::string> ids;
    for (const Signature& signature : log_signatures()) {
        CAPTURE(signature.id);
        CHECK(ids.insert(signature.id).second);
        CHECK(signature.source.starts_with("https://"));
        if (signature.role > LineRole::stall || signature.id == "collective-timed-out") continue;
        CHECK_FALSE(signature.message.empty());
        CHECK_FALSE(signature.fix_for(LoggingEngine::any).empty());
        CHECK_FALSE(signature.message.ends_with('.'));
    }
}

TEST_CASE("each known error is found by a line in its engine's words") {
    const Yaml file = Yaml::read(source_path("tests/check/logs/known_errors.yaml"));
    std::set<std::string> covered;
    for (const Yaml& kind : file.entries()) {
        covered.insert(kind.key());
        for (const Yaml& line : kind.items()) {
            CAPTURE(line.field().text);
            const RecordCheck check = check_log_text(line.field().text + "\n");
            CHECK(check.exploration.findings.at(0).id == kind.key());
            const bool is_fatal = signature_named(kind.key()).role == LineRole::cause ||
                                  signature_named(kind.key()).role == LineRole::symptom;
            CHECK(outcome_of(check) == (is_fatal ? "fails" : "unknown"));
        }
    }
    for (const Signature& signature : log_signatures()) {
        CAPTURE(signature.id);
        if (signature.role <= LineRole::symptom && !signature.message.empty())
            CHECK(covered.contains(signature.id));
    }
}

TEST_CASE("each reported failure gets its first error and its remedy") {
    const Yaml file = Yaml::read(source_path("tests/check/logs/reported_failures.yaml"));
    const ScratchFolder folder;
    for (const Yaml& report : file.items()) {
        CAPTURE(report["source"].text);
        const RecordCheck check = check_records(folder.write("server.log", report["log"].text), {}, {});
        const Finding& finding = check.exploration.findings.at(0);
        CHECK(outcome_of(check) == report["verdict"].text);
        CHECK_THAT(finding.full_message(), has(report["quotes"].text));
        if (report.find("absent") != nullptr) CHECK_THAT(finding.message, !has(report["absent"].text));
        if (report.find("advises") != nullptr)
            CHECK(Regex(report["advises"].text).find(finding.message + " " + finding.fix).has_value());
    }
}

}  // namespace rankcast::testing
