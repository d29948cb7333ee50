// Routes between Device's virtual for each kind of work and ExtensibleDevice's one for all kinds.

#include "bk/plugin/any_work.hpp"

namespace bk::plugin {

std::unique_ptr<Work> ExtensibleDevice::prepare_matrix_product(const MatrixProduct& work) {
  return prepare_work(AnyWork(work));
}

std::unique_ptr<Work> ExtensibleDevice::prepare_sparse_product(const SparseProduct& work) {
  return prepare_work(AnyWork(work));
}

std::unique_ptr<Work> ExtensibleDevice::prepare_correlation(const Correlation& work) {
  return prepare_work(AnyWork(work));
}

std::unique_ptr<Work> ExtensibleDevice::prepare_fft(const Fft& work) {
  return prepare_work(AnyWork(work));
}

std::unique_ptr<Work> ExtensibleDevice::prepare_scan(const Scan& work) {
  return prepare_work(AnyWork(work));
}

std::unique_ptr<Work> ExtensibleDevice::prepare_sort(const Sort& work) {
  return prepare_work(AnyWork(work));
}

std::unique_ptr<Work> offer(Device& device, const AnyWork& work) {
  if (const auto* product = work.as<MatrixProduct>())
    return device.prepare_matrix_product(*product);
  if (const auto* product = work.as<SparseProduct>())
    return device.prepare_sparse_product(*product);
  if (const auto* correlation = work.as<Correlation>())
    return device.prepare_correlation(*correlation);
  if (const auto* fft = work.as<Fft>()) return device.prepare_fft(*fft);
  if (const auto* scan = work.as<Scan>()) return device.prepare_scan(*scan);
  if (const auto* sort = work.as<Sort>()) return device.prepare_sort(*sort);
  auto* extensible = dynamic_cast<ExtensibleDevice*>(&device);
  return extensible != nullptr ? extensible->prepare_work(work) : nullptr;
}

}  // namespace bk::plugin
