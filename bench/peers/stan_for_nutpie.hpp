// The C functions through which nutpie calls a Stan program, under BridgeStan's names. This follows
// the program's own code in one file, so that nothing but CmdStan is needed to build it.

#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stan/io/json/json_data.hpp>
#include <stan/model/gradient.hpp>
#include <stan/services/util/create_rng.hpp>
#include <string>
#include <vector>

namespace {

struct Model {
  Model(stan::io::var_context& data, unsigned seed) : program(data, seed) {
    for (const bool transformed : {false, true}) {
      for (const bool generated : {false, true})
        counts[transformed][generated] = names(transformed, generated).size();
    }
  }

  /// Lasts until the next call.
  const char* listed(const std::vector<std::string>& names) {
    text.clear();
    for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
    return text.c_str();
  }

  std::vector<std::string> names(bool transformed, bool generated) const {
    std::vector<std::string> found;
    program.constrained_param_names(found, transformed, generated);
    return found;
  }

  stan_model program;
  std::string text;
  int counts[2][2];  ///< Of the names, which nutpie asks for at each draw.
};

/// 0, or after an exception -1 and its message.
template <class Action>
int status_of(char** message, const Action& action) {
  // Each thread needs a tape of its own.
  static thread_local stan::math::ChainableStack tape;
  try {
    action();
    return 0;
  } catch (const std::exception& error) {
    if (message != nullptr) *message = strdup(error.what());
    return -1;
  }
}

}  // namespace

extern "C" {

int bs_major_version = 2, bs_minor_version = 7, bs_patch_version = 0;

void* bs_model_construct(const char* json, unsigned seed, char** message) {
  Model* model = nullptr;
  status_of(message, [&] {
    std::istringstream text(json);
    stan::json::json_data data(text);
    model = new Model(data, seed);
  });
  return model;
}

/// The rest of the interface must exist for the library to load, and nutpie never calls it.
int bs_unused() { std::abort(); }
[[gnu::alias("bs_unused")]] int bs_name(), bs_log_density(), bs_log_density_hessian(),
    bs_log_density_hessian_vector_product(), bs_param_unconstrain(), bs_param_unconstrain_json(),
    bs_set_print_callback();

void bs_model_destruct(Model* model) { delete model; }
void bs_free_error_msg(char* message) { std::free(message); }
const char* bs_model_info(const Model* /*model*/) { return "STAN_THREADS=true"; }
void* bs_rng_construct(unsigned seed, char** /*message*/) {
  return new stan::rng_t(stan::services::util::create_rng(seed, 0));
}
void bs_rng_destruct(stan::rng_t* rng) { delete rng; }

int bs_param_unc_num(const Model* model) { return model->program.num_params_r(); }
int bs_param_num(const Model* model, bool transformed, bool generated) {
  return model->counts[transformed][generated];
}
const char* bs_param_names(Model* model, bool transformed, bool generated) {
  return model->listed(model->names(transformed, generated));
}
const char* bs_param_unc_names(Model* model) {
  std::vector<std::string> names;
  model->program.unconstrained_param_names(names, false, false);
  return model->listed(names);
}

int bs_param_constrain(const Model* model, bool transformed, bool generated, const double* point,
                       double* values, stan::rng_t* rng, char** message) {
  return status_of(message, [&] {
    Eigen::VectorXd free = Eigen::VectorXd::Map(point, bs_param_unc_num(model)), constrained;
    model->program.write_array(*rng, free, constrained, transformed, generated);
    Eigen::VectorXd::Map(values, constrained.size()) = constrained;
  });
}

/// nutpie always asks for the Jacobian, and for no constants.
int bs_log_density_gradient(const Model* model, bool /*up_to_a_constant*/, bool /*jacobian*/,
                            const double* point, double* value, double* gradient, char** message) {
  return status_of(message, [&] {
    const int size = bs_param_unc_num(model);
    const auto density = [&](auto& free) {
      return model->program.template log_prob<true, true>(free);
    };
    stan::math::gradient(density, Eigen::VectorXd::Map(point, size), *value, gradient,
                         gradient + size);
  });
}
}
