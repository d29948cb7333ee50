#pragma once

#include <map>
#include <mutex>

#include "context.hpp"
#include "generator/source.hpp"

namespace bk::cuda {

/// A Kernel of the form that `Outline` asks for. Each variant of it is built when first launched.
class Pass {
 public:
  explicit Pass(plugin::Kernel kernel) : outline_(std::move(kernel)) {}

  const Outline& outline() const { return outline_; }
  void launch(Context& context, const plugin::Arguments& arguments) const;

 private:
  struct Built {
    Source source;
    CUfunction kernel;
  };

  const Built& built(const Variant& variant, const Target& target) const;
  void run(Context& context, const Launch& launch) const;

  Outline outline_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::map<Variant, Built>> built_;  ///< By device.
};

}  // namespace bk::cuda
