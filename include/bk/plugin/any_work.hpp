#pragma once

#include <cstring>
#include <memory>
#include <string_view>

#include "bk/export.hpp"
#include "bk/plugin/device.hpp"

/// Work of any kind in work.hpp behind one type, so that new kinds need no new members in Device.
namespace bk::plugin {

/// Refers to the description of some work, such as an `Fft`. It does not own it.
class AnyWork {
 public:
  /// `description` must outlive this.
  template <class Kind>
  explicit AnyWork(const Kind& description) : kind_(Kind::name), description_(&description) {}

  /// The `name` of its kind.
  std::string_view kind() const { return kind_; }

  /// Null if the work is of another kind.
  template <class Kind>
  const Kind* as() const {
    // With a constant length this is a few instructions, where `==` is a call.
    const bool same = kind_.size() == Kind::name.size() &&  // NOLINTNEXTLINE(*-data-usage)
                      std::memcmp(kind_.data(), Kind::name.data(), Kind::name.size()) == 0;
    return same ? static_cast<const Kind*>(description_) : nullptr;
  }

  /// `prepare(description)` under its own type, or null for a kind that work.hpp does not list.
  template <class Prepare>
  std::unique_ptr<Work> visit(Prepare prepare) const {
#define BK_VISIT(Kind) \
  if (const Kind* description = as<Kind>()) return prepare(*description);
    BK_WORK_KINDS(BK_VISIT)
#undef BK_VISIT
    return nullptr;
  }

 private:
  std::string_view kind_;
  const void* description_;
};

/// A Device that takes all work other than Kernels through one member. Only such a device is
/// offered the kinds for which Device has no member.
class BK_API ExtensibleDevice : public Device {
 public:
  /// It is made as a Device is.
  using Device::Device;

  /// Null declines the work, as it must for a kind that the device does not know.
  virtual std::unique_ptr<Work> prepare_work(const AnyWork& work) = 0;

  std::unique_ptr<Work> prepare_matrix_product(const MatrixProduct& work) override;
  std::unique_ptr<Work> prepare_sparse_product(const SparseProduct& work) override;
  std::unique_ptr<Work> prepare_correlation(const Correlation& work) override;
  std::unique_ptr<Work> prepare_fft(const Fft& work) override;
  std::unique_ptr<Work> prepare_scan(const Scan& work) override;
  std::unique_ptr<Work> prepare_sort(const Sort& work) override;
};

/// Offers the work to any device, through the member that takes its kind. Null if it declines.
BK_API std::unique_ptr<Work> offer(Device& device, const AnyWork& work);

/// Whether the device does this work itself, with no fallback. It prepares the work to find out.
inline bool supports(Device& device, const AnyWork& work) { return offer(device, work) != nullptr; }

}  // namespace bk::plugin
