// bktensor.load_csv and its Table.

#include "bk/table.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "calls.hpp"

namespace bk::python {
namespace {

using TypeNames = std::map<std::string, std::string>;

std::vector<ColumnSpec> column_specs(const std::vector<std::string>& names,
                                     const TypeNames& types) {
  std::vector<ColumnSpec> specs;
  for (const std::string& name : names) specs.push_back({name});
  for (const auto& [name, type] : types) {
    const auto spec = std::ranges::find(specs, name, &ColumnSpec::name);
    if (spec == specs.end())
      throw ValueError("load_csv: types has " + quoted_text(name) + ", which is not in columns");
    if (type != "numbers" && type != "labels")
      throw ValueError("load_csv: a type must be numbers or labels, and not " + quoted_text(type));
    spec->type = type == "numbers" ? ColumnType::numbers : ColumnType::labels;
  }
  return specs;
}

const char* column_type_name(const TableColumn& column) {
  return column.type == ColumnType::numbers ? "numbers" : "labels";
}

std::string column_summary(const TableColumn& column) {
  return quoted_text(column.name) + ": " + column_type_name(column);
}

}  // namespace

void bind_table(nb::module_& module) {
  nb::class_<TableColumn>(module, "TableColumn", "One column of a Table.")
      .def_ro("name", &TableColumn::name, "As the header spells it.")
      .def_prop_ro("type", column_type_name, "'numbers' or 'labels'.")
      .def_ro("values", &TableColumn::values,
              "The numbers in float64, or each row's index into labels in int64.")
      .def_ro("labels", &TableColumn::labels, "The distinct ones, sorted.")
      .def_ro("cells", &TableColumn::cells, "Each row's text.")
      .def_ro("notes", &TableColumn::notes,
              "Says so if two labels differ only in letter case or spaces.")
      .def("__repr__",
           [](const TableColumn& self) { return "TableColumn(" + column_summary(self) + ")"; });
  nb::class_<Table>(module, "Table",
                    "The rows of a file that have a value in each of the chosen columns.")
      .def_ro("columns", &Table::columns, "In the order that they were asked for.")
      .def_ro("lines", &Table::lines, "The one on which each row starts, from 1.")
      .def_ro("rows", &Table::rows, "How many were kept.")
      .def_ro("dropped_rows", &Table::dropped_rows, "How many have a missing value.")
      .def_ro("notes", &Table::notes, "How the file was read. Each column has its own too.")
      .def(
          "__getitem__",
          [](const Table& self, const std::string& name) -> const TableColumn& {
            try {
              return self.at(name);
            } catch (const ValueError& error) {
              throw nb::key_error(error.what());
            }
          },
          "name"_a, nb::rv_policy::reference_internal, "The column of that name.")
      .def("__repr__", [](const Table& self) {
        std::string text = "Table(rows=" + std::to_string(self.rows);
        for (const TableColumn& column : self.columns) text += ", " + column_summary(column);
        return text + ")";
      });
  module.def(
      "load_csv",
      [](const std::filesystem::path& path, const std::vector<std::string>& columns,
         const std::optional<TypeNames>& types, const std::string& encoding,
         DeviceArgument device) {
        Table table = lifted(load_csv)(path, column_specs(columns, types.value_or(TypeNames())),
                                       {.encoding = encoding}, device);
        warn_each(PyExc_UserWarning, "load_csv", table.notes);
        for (const TableColumn& column : table.columns)
          warn_each(PyExc_UserWarning, "load_csv", column.notes);
        return table;
      },
      "path"_a, "columns"_a, nb::kw_only(), optional_argument("types"),
      "encoding"_a = CsvOptions().encoding, optional_argument("device"),
      "Reads the named columns of a CSV file, without the rows that have a missing value. A column "
      "is 'numbers' if most of its cells are and otherwise 'labels', unless types says which. Each "
      "note on how the file was read is a UserWarning.");
}

}  // namespace bk::python
