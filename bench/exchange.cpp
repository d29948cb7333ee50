#include "exchange.hpp"

namespace bk::bench {

const Backend& cpu(DType precision) {
  static const Backend single("cpu", float32), twice("cpu", float64);
  return precision == float32 ? single : twice;
}

const Tensor& operand(const std::string& name) {
  static const Archive operands = load_npz("operands.npz", cpu());
  return operands.at(name);
}

workloads::GlmmData glmm_data() {
  return {operand("y"), operand("X"), operand("g"),
          operand("theta").size() - operand("X").shape(1) - 2};
}

void hand_back(const std::vector<Tensor>& parts) {
  std::vector<Tensor> flat;
  for (const Tensor& part : parts) flat.push_back(reshape(part, {-1}));
  save_npy("result.npy", concat(flat));
}

}  // namespace bk::bench
