/* check_model MODEL INPUT... EXPECTED...
 * Runs a model on tensors in files, and compares its outputs with others. */

#include <bk/bk.h>
#include <stdio.h>
#include <stdlib.h>

static void check(BkStatus status) {
  if (status == BK_OK) return;
  fprintf(stderr, "%s\n", bk_last_error());
  exit(2);
}

int main(int argc, char** argv) {
  BkBackend* backend;
  BkModel* model;
  size_t inputs, outputs;
  check(bk_backend_create(NULL, BK_NO_DTYPE, -1, &backend)); /* BK_BACKEND chooses it. */
  check(bk_model_load(backend, argc > 1 ? argv[1] : "model.onnx", &model));
  check(bk_model_input_count(model, &inputs));
  check(bk_model_output_count(model, &outputs));
  if ((size_t)argc != 2 + inputs + outputs) {
    fprintf(stderr, "Give the model, its %zu inputs and its %zu expected outputs.\n", inputs,
            outputs);
    exit(2);
  }

  /* The inputs, the expected outputs, and then the actual ones. */
  BkTensor** tensors = (BkTensor**)calloc(inputs + 2 * outputs, sizeof(BkTensor*));
  if (tensors == NULL) exit(2);
  BkTensor** expected = tensors + inputs;
  BkTensor** actual = expected + outputs;
  for (size_t i = 0; i < inputs + outputs; ++i)
    check(bk_tensor_load(backend, argv[2 + i], &tensors[i]));
  check(bk_model_run(model, (const BkTensor* const*)tensors, inputs, actual, outputs));

  bool all_equal = true;
  for (size_t i = 0; i < outputs; ++i) {
    const char* name;
    BkForm form;
    BkComparison comparison;
    check(bk_model_output(model, i, &name, &form));
    check(bk_tensor_compare(actual[i], expected[i], 1e-3, 1e-7, &comparison));
    printf("%s: %s\n", name, comparison.equal ? "equal" : comparison.summary);
    all_equal = all_equal && comparison.equal;
  }

  for (size_t i = 0; i < inputs + 2 * outputs; ++i) bk_tensor_destroy(tensors[i]);
  free((void*)tensors);
  bk_model_destroy(model);
  bk_backend_destroy(backend);
  return all_equal ? 0 : 1;
}
