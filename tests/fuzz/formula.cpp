#include "bk/workloads/formula.hpp"

#include <cmath>

#include "support.hpp"

namespace {

bk::Table small_table() {
  bk::Table table;
  bk::Device& device = bk::fuzz::device();
  const auto numbers = [&](const char* name, const std::vector<double>& values) {
    table.columns.push_back({name, bk::ColumnType::numbers, bk::asarray(values, device)});
  };
  const auto labels = [&](const char* name, const std::vector<std::int64_t>& codes) {
    table.columns.push_back(
        {name, bk::ColumnType::labels, bk::asarray(codes, device), {"p", "q", "r"}});
  };
  numbers("y", {1, 0, 1, 1, 0, 0});
  numbers("x", {0.5, 2, 3, 7, 2, 1});
  numbers("z", {-1, 0, NAN, 2, 2, 4});
  labels("a", {0, 1, 0, 1, 2, -1});
  labels("g", {0, 0, 1, 2, 2, 0});
  return table;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bk::workloads;
  static const bk::Table table = small_table();
  static const bk::Backend backend(bk::fuzz::device(), bk::float64);
  try {
    const Formula formula(std::string(data, data + size));
    // The length chooses the family.
    const FormulaDesign design(backend, formula, table, static_cast<Family>(size % 6));
    bk::fuzz::touch(design.new_rows(table).design.fixed);
  } catch (const bk::ValueError&) {
    // Refusing the input is a right answer.
  }
  return 0;
}
