#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

/// Timing results and printing them.
namespace bk::cli {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

void print_json(const Json& json);

/// The first row is the heading. The last cell of a row may run over the columns after it.
void print_table(const std::vector<Row>& rows);

/// With a space for each control character.
std::string on_one_line(std::string text);

/// For the text or an attribute of an XML element.
std::string xml_escaped(const std::string& text);

/// With three digits and a unit: "1.25 ms".
std::string format_seconds(double seconds);

/// With the digits that show two or three of `spread`.
std::string format_beside(double value, double spread);

double seconds_of(const std::function<void()>& job);

/// The median over about a fifth of a second of calls. A first call warms up, unless it is slow.
double median_seconds(const std::function<void()>& job);

}  // namespace bk::cli
