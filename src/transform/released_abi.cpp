// The symbols through which programs that were built against the first release get and print a
// CompileReport. They leave room only for the members that it had then.

#include <ostream>

#include "bk/compile.hpp"

namespace bk::detail {

struct ReleasedReport {
  int launches;
  int kernels;
  std::int64_t result_bytes;
  std::int64_t workspace_bytes;
  std::int64_t moved_bytes;
  std::string listing;
};

// These stand for `Traces::report` and `operator<<`.
BK_API ReleasedReport
released_report(const Traces& traces, Leaves& arguments, const Traces::Tracer& tracer) asm(
    "_ZNK2bk6detail6Traces6reportERNS0_6LeavesERKSt8functionIFSt10shared_ptrIKvEPKNS_6TensorES3_"
    "EE");
BK_API std::ostream& print_released_report(std::ostream& stream, const ReleasedReport& report) asm(
    "_ZN2bklsERSoRKNS_13CompileReportE");

ReleasedReport released_report(const Traces& traces, Leaves& arguments,
                               const Traces::Tracer& tracer) {
  const CompileReport report = traces.report(arguments, tracer);
  return {report.launches,        report.kernels,     report.result_bytes,
          report.workspace_bytes, report.moved_bytes, report.listing};
}

std::ostream& print_released_report(std::ostream& stream, const ReleasedReport& report) {
  return stream << CompileReport{report.launches,        report.kernels,     report.result_bytes,
                                 report.workspace_bytes, report.moved_bytes, report.listing};
}

}  // namespace bk::detail
