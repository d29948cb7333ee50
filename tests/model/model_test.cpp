#include <cfloat>
#include <thread>

#include "tests/support.hpp"

namespace bk::test {
namespace {

std::filesystem::path model_sample(const std::string& name) {
  return source_folder() / "tests/model/samples" / name;
}

/// Each set of inputs in turn, on one loaded model.
void expect_stored_results(const std::string& name, Device& device) {
  const Model model(model_sample(name + ".onnx"), device);
  const Archive stored = load_npz(model_sample(name + ".npz"), device);
  const auto member = [](const std::string& kind, int set, std::size_t i) {
    return kind + std::to_string(set) + "_" + std::to_string(i);
  };
  for (int set = 0; set == 0 || stored.tensors().contains(member("in_", set, 0)); ++set) {
    Tensors inputs;
    for (std::size_t i = 0; i < model.inputs().size(); ++i)
      inputs.push_back(stored.at(member("in_", set, i)));
    const Tensors outputs = model(inputs);
    ASSERT_FALSE(outputs.empty());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Comparison outcome = compare(outputs[i], stored.at(member("out_", set, i)),
                                         {.relative = 1e-5, .absolute = 2e-6});
      EXPECT_TRUE(outcome.equal) << name << " " << set << " " << model.outputs()[i].name << ": "
                                 << outcome.summary;
      EXPECT_EQ(&outputs[i].device(), &device);
    }
  }
}

class Models : public testing::TestWithParam<std::string> {
 protected:
  Device& device = open_device({.backend = GetParam()});
  const Model layer{model_sample("layer"), device};
  const Tensor x = asarray({1.0F, 0.5F, 2.0F}, {1, 3}, device);
  /// x w + b is (1.5, -2.75).
  const double first = std::tanh(1.5), second = std::tanh(-2.75);
};

std::vector<std::string> all_backends() {
  std::vector<std::string> names = tuned_backends();
  names.emplace_back("reference");
  return names;
}

INSTANTIATE_TEST_SUITE_P(, Models, testing::ValuesIn(all_backends()),
                         [](const auto& backend) { return backend.param + "_"; });

TEST_P(Models, WindowsMatchOnnxRuntime) { expect_stored_results("windows", device); }
TEST_P(Models, NewerOpsMatchOnnxRuntime) { expect_stored_results("newer", device); }
TEST_P(Models, RecurrentLayersMatchOnnxRuntime) { expect_stored_results("recurrent", device); }
TEST_P(Models, ShapesFollowInputsAndData) { expect_stored_results("dynamic", device); }

TEST_P(Models, LoopsMatchOnnxRuntime) { expect_stored_results("control", device); }
TEST_P(Models, ACarriedValueMayGrow) { expect_stored_results("growing", device); }

TEST_P(Models, LoopsOfFixedShapesGoUnderCompileVmapAndGrad) {
  const Model model(model_sample("control.onnx"), device);
  const Archive stored = load_npz(model_sample("control.npz"), device);
  const auto both = [&](const std::string& kind, std::size_t i) {
    return stack(
        {stored.at(kind + "0_" + std::to_string(i)), stored.at(kind + "1_" + std::to_string(i))});
  };
  const Tensors outputs = compile(vmap([&](const Tensors& inputs) { return model(inputs); }))(
      Tensors{both("in_", 0), both("in_", 1)});
  for (std::size_t i = 0; i < outputs.size(); ++i)
    EXPECT_TRUE(compare(outputs[i], both("out_", i), {.relative = 1e-5, .absolute = 2e-6}).equal)
        << i;

  // From (2, -1), the loop with no count doubles four times. The other two add to their start.
  const auto total = [&](const Tensor& start) {
    const Tensors y = model({stored.at("in_1_0"), start});
    return sum(y[0] + y[3] + y[4]);
  };
  EXPECT_TRUE(holds(grad(total)(stored.at("in_1_1")), {18, 18}));
}

TEST_P(Models, DefaultsAreThoseOfTheOpset) {
  using Values = std::vector<double>;
  const Tensor wide = asarray(Values{-HUGE_VAL, 1, 1e300}, device);
  for (const int opset : {1, 6, 13}) {
    SCOPED_TRACE(opset);
    const Model model(model_sample("defaults_" + std::to_string(opset) + ".onnx"), device);
    const Tensors y = model({astype(wide, float32), wide, astype(wide, float16)});
    const Values single{-FLT_MAX, 1, FLT_MAX};
    EXPECT_EQ(y[0].to_vector<double>(), single);
    EXPECT_EQ(y[1].to_vector<double>(), (opset == 6 ? single : Values{-DBL_MAX, 1, 1e300}));
    const double half = opset == 6 ? HUGE_VAL : 65504;
    EXPECT_EQ(y[2].to_vector<double>(), (Values{-half, 1, half}));
    // Selu tends to -gamma * alpha, and is gamma at 1.
    const double alpha = opset == 1 ? 1.6732 : 1.67326319, gamma = opset == 1 ? 1.0507 : 1.05070102;
    EXPECT_NEAR(y[3][0].item<double>(), -gamma * alpha, 3e-7);
    EXPECT_NEAR(y[3][1].item<double>(), gamma, 2e-7);
  }
}

TEST_P(Models, ComposeWithTransforms) {
  const auto total = [&](const Tensor& input) { return sum(layer({input})[0]); };
  const double a = 1 - first * first, b = 1 - second * second;
  const std::vector<Complex> slopes{a + 2 * b, -a + 0.5 * b, 0.25 * a - 2 * b};
  EXPECT_TRUE(holds(grad(total)(x), slopes, 1e-6));
  EXPECT_TRUE(holds(compile(grad(total))(x), slopes, 1e-6));
  EXPECT_TRUE(holds(vmap(total)(stack({x, 0 * x})),
                    {first + second, std::tanh(0.5) + std::tanh(-1)}, 1e-6));
}

TEST_P(Models, DifferentiateAcrossASplit) {
  const Model model(model_sample("dynamic.onnx"), device);
  // Output 2 is the positive elements, as NonZero finds them.
  const auto loss = [&](const Tensor& input) {
    return sum(square(model({input, asarray<std::int64_t>({1, 3}, device)})[2]));
  };
  const Tensor input = asarray({3.0F, -1.0F, 2.0F}, {1, 3}, device);
  EXPECT_TRUE(holds(grad(loss)(input), {6, 0, 4}));
  EXPECT_ERROR(TraceError, compile(loss)(input), "a model's shapes or steps depend on this value");
}

TEST_P(Models, RunOnSeveralThreadsWithOtherSizes) {
  std::vector<std::jthread> threads;
  for (int rows = 1; rows <= 3; ++rows) {
    threads.emplace_back([&, rows] {
      const Model own(model_sample("layer_connx"), device);
      for (int turn = 0; turn < 10; ++turn)
        EXPECT_TRUE(holds((turn % 2 == 0 ? layer : own)({tile(x, {rows, 1})})[0][-1],
                          {first, second}, 1e-6));
    });
  }
}

TEST_P(Models, DrawAfreshAndRepeatForASeed) {
  const Model model(model_sample("noise.onnx"), device);
  const auto draw = [&] { return model({})[0].to_vector<float>(); };
  model.seed(1);
  const std::vector<float> one = draw(), other = draw();
  EXPECT_NE(one, other);
  model.seed(1);
  EXPECT_EQ(draw(), one);
  EXPECT_EQ(draw(), other);
}

TEST_P(Models, OutliveTheirBytes) {
  const auto from_copy = [&](const std::string& name) {
    const std::string bytes = read_file(model_sample(name));
    return Model::from_bytes(std::as_bytes(std::span(bytes)), device);
  };
  const Archive stored = load_npz(model_sample("growing.npz"), device);
  const Tensor y = from_copy("growing.onnx")({stored.at("in_0_0"), stored.at("in_0_1")})[0];
  EXPECT_TRUE(compare(y, stored.at("out_0_0")).equal);
  EXPECT_ERROR(FileError, from_copy("layer/model.onnx"), "must be read from its path");
}

TEST(Model, DescribesItsInputsAndOutputs) {
  const Model onnx(model_sample("layer/model.onnx")), connx(model_sample("layer_connx"));
  ASSERT_EQ(connx.inputs().size(), 1U);
  EXPECT_EQ(onnx.inputs()[0].name + describe(onnx.inputs()[0]), "xfloat32[?, 3]");
  EXPECT_EQ(connx.inputs()[0].name + describe(connx.inputs()[0]), "x?");
  EXPECT_EQ(connx.outputs()[0].name, "output_0");
}

TEST(Model, NamesAnInputThatDoesNotFit) {
  const Model model(model_sample("layer"));
  EXPECT_ERROR(ValueError, model({}), "takes 1 input, and is given 0");
  EXPECT_ERROR(TypeError, model({zeros({1, 3}, float64)}),
               "\"x\", must be float32[?, 3], and not float64[1, 3]");
  EXPECT_ERROR(ValueError, model({zeros({3}, float32)}),
               "must be float32[?, 3], and not float32[3]");
  EXPECT_ERROR(ValueError, Model(model_sample("layer_connx"))({zeros({1, 4}, float32)}),
               "Gemm: matmul: inner sizes differ");
}

TEST(Model, ListsAllThatItLacks) {
  EXPECT_ERROR(UnsupportedError, Model(model_sample("lacking.onnx")),
               "lacks: MaxRoiPool, RNN with activations Elu, Relu with shine, other.Blur, tensors "
               "of strings");
  EXPECT_ERROR(FileError, Model(model_sample("deep.onnx")), "nested over 16 deep");
}

/// A copy of a sample folder, to be damaged.
class ModelFiles : public testing::Test {
 protected:
  void copy(const std::string& name) const {
    std::filesystem::remove_all(folder / "m");
    std::filesystem::copy(model_sample(name), folder / "m",
                          std::filesystem::copy_options::recursive);
  }
  void replace(const std::string& file, const std::string& from, const std::string& to) const {
    std::string bytes = read_file(folder / "m" / file);
    for (std::size_t at = 0; (at = bytes.find(from, at)) != std::string::npos; at += to.size())
      bytes.replace(at, from.size(), to);
    folder.write("m/" + file, bytes);
  }
  Model load() const { return Model(folder / "m"); }

  TemporaryFolder folder;
};

TEST_F(ModelFiles, ExternalDataStaysInTheFolder) {
  const std::string weights = read_file(model_sample("layer/weights.bin"));
  folder.write("outs.bin", weights);
  for (const char* location : {"../outs.bin", "/t/outs.bin"}) {
    copy("layer");
    replace("model.onnx", "weights.bin", location);
    EXPECT_ERROR(FileError, load(), "must be a file within the model's folder");
  }
  copy("layer");
  folder.write("m/weights.bin", weights.substr(0, 30));
  EXPECT_ERROR(FileError, load(), "has 30 bytes, too few for 8 from offset 24");
  std::filesystem::remove(folder / "m/weights.bin");
  EXPECT_ERROR(FileError, load(), "weights.bin: No such file");
  std::filesystem::create_symlink(folder / "outs.bin", folder / "m/weights.bin");
  EXPECT_ERROR(FileError, load(), "must be a file within the model's folder");
}

TEST_F(ModelFiles, AFileThatIsCutShortIsRefused) {
  const std::string whole = read_file(model_sample("dynamic.onnx"));
  // The last bytes name a set of ops that the model does not use.
  for (std::size_t size = 0; size < whole.size() - 12; size += 7)
    EXPECT_ERROR(FileError, Model(folder.write("cut.onnx", whole.substr(0, size))), "cut.onnx: ")
        << size;
  EXPECT_ERROR(FileError,
               Model(folder.write("a.onnx", "version https://git-lfs.github.com/spec/v1\n")),
               "Git LFS pointer");
  EXPECT_ERROR(FileError, Model(folder / ""), "neither model.onnx nor model.connx");
}

TEST_F(ModelFiles, ANodeMustNameItsOp) {
  copy("layer");
  // The field of the op's name becomes that of the node's.
  replace("model.onnx", "\x22\x04Tanh", "\x1a\x04Tanh");
  EXPECT_ERROR(FileError, load(), "a node names no op");
}

TEST_F(ModelFiles, ConnxSurvivesAnEditor) {
  copy("layer_connx");
  for (const std::string file : {"0.text", "model.connx"}) {
    replace(file, "\n", " \r\n\r\n");
    folder.write("m/" + file, "\xEF\xBB\xBF" + read_file(folder / "m" / file));
  }
  EXPECT_TRUE(holds(load()({zeros({1, 3}, float32)})[0], {std::tanh(0.5), std::tanh(-1)}, 1e-6));
}

TEST_F(ModelFiles, ConnxErrorsNameTheLine) {
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"0 5 4", "0 5 9", "0.text:8: value 9 is used before"},
           {"0 5 4", "0 4 4", "0.text:8: value 4 is defined twice"},
           {"node 3", "node 4", "it ends after 3 of its 4 nodes"},
           {"node 3", "node 2", "there is more after its 2 nodes"},
           {"1 1.0 1", "1 1,0 1", "0.text:6: \"1,0\" should be a number"},
           {"input 3", "input 3000000000", "0.text:4: 3000000000 items cannot follow"},
           {"initializer 2", "initializer 3", "0_3.data: No such file"},
           {"Tanh_13", "Twirl_13", "lacks: Twirl"}}) {
    copy("layer_connx");
    replace("0.text", from, to);
    EXPECT_ERROR(Error, load(), message);
  }
}

TEST_F(ModelFiles, TensorsKeepEveryDtype) {
  for (const DType dtype : all_dtypes) {
    const Tensor x = matrix_transpose(astype(reshape(arange(6), {2, 3}), dtype));
    for (const char* name : {"x.pb", "x.DATA"}) {
      save_tensor(folder / name, x);
      EXPECT_TRUE(compare(load_tensor(folder / name), x, {0, 0}).equal) << dtype;
    }
  }
  // What is written is what ONNX's own library writes.
  save_tensor(folder / "x.pb", asarray({1.0F, 0.5F, 2.0F}, {1, 3}));
  EXPECT_EQ(read_file(folder / "x.pb"),
            read_file(model_sample("layer/test_data_set_0/input_0.pb")));
  EXPECT_ERROR(FileError, load_tensor(folder / "x.txt"), "must end in .npy, .pb or .data");
}

TEST_F(ModelFiles, ATensorMayNotClaimMoreThanItHolds) {
  using namespace std::string_literals;
  EXPECT_ERROR(FileError, load_tensor(folder.write("x.pb", "\x08\x80\x80\x80\x80\x80\x20\x10\x01")),
               "takes 4398046511104 bytes, but there are 0");
  EXPECT_ERROR(FileError, load_tensor(folder.write("x.data", "\1\0\0\0\1\0\0\0\xff\xff\xff\xff"s)),
               "takes 17179869180 bytes, but there are 0");
}

TEST(Compare, FindsTheElementFurthestPastItsTolerance) {
  const Comparison outcome = compare(asarray({1000.5, 2.0, 1.002, 3.0}, {2, 2}),
                                     asarray({1000.0, 2.0, 1.0, 3.004}, {2, 2}));
  EXPECT_FALSE(outcome.equal);
  EXPECT_EQ(outcome.worst, 2);
  EXPECT_NEAR(outcome.worst_difference, 0.002, 1e-12);
  EXPECT_EQ(outcome.summary,
            "2 of 4 elements differ; the worst, at [1, 0], is 1.002 beside the expected 1.0");
}

TEST(Compare, HeedsSpecialValuesDtypesAndAllSixtyFourBits) {
  const Tensor special = asarray({nan, inf, -inf});
  EXPECT_TRUE(compare(special, special).equal);
  EXPECT_EQ(compare(asarray({0.0, 1e308, inf}), special).mismatches, 3);
  EXPECT_EQ(compare(special, zeros({3}, float64), {inf, inf}).mismatches, 3);
  EXPECT_FALSE(compare(asarray({INT64_MAX}), asarray({INT64_MAX - 1}), {0, 0}).equal);
  EXPECT_FALSE(compare(asarray({Complex(1, 1)}), asarray({Complex(1, -1)})).equal);
  EXPECT_EQ(compare(zeros({1}, float32), zeros({1}, float64)).summary,
            "it is float32[1], and should be float64[1]");
  EXPECT_ERROR(ValueError, compare(special, special, {.relative = nan}), "must be 0 or more");
}

}  // namespace
}  // namespace bk::test
