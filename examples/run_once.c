/* Runs a model with one f32 input on a tensor of ones, and prints its first output.
 * Usage: run_once MODEL CACHE_DIR */
#include <embercl/embercl.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANK = 8 };

static void stop(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(embercl_status status) {
  if (status != EMBERCL_OK) stop(embercl_last_error());
}

static size_t element_count(const embercl_tensor* tensor) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor->rank; ++axis) count *= (size_t)tensor->shape[axis];
  return count;
}

int main(int argc, char** argv) {
  if (argc != 3) stop("usage: run_once MODEL CACHE_DIR");

  embercl_core* core = NULL;
  embercl_model* model = NULL;
  embercl_request* request = NULL;
  check(embercl_core_create(&core));
  check(embercl_core_set(core, "cache_dir", argv[2]));
  check(embercl_core_compile_file(core, argv[1], NULL, 0, &model));
  check(embercl_request_create(model, &request));

  /* An extent that the model leaves open, such as the batch size, is taken as 1. */
  embercl_port port;
  check(embercl_model_input(model, 0, &port));
  if (port.rank < 0 || port.rank > MAX_RANK) stop("the input's rank is unknown or too high");
  int64_t shape[MAX_RANK];
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    shape[axis] = port.shape[axis] < 0 ? 1 : port.shape[axis];
  }
  embercl_tensor input = {EMBERCL_F32, (size_t)port.rank, shape, NULL};
  float* ones = malloc(element_count(&input) * sizeof(float));
  if (ones == NULL) stop("out of memory");
  for (size_t i = 0; i < element_count(&input); ++i) ones[i] = 1;
  input.data = ones;

  embercl_tensor output;
  check(embercl_request_set_input(request, 0, &input));
  check(embercl_request_run(request));
  check(embercl_request_output(request, 0, &output));
  if (output.type != EMBERCL_F32) stop("the output is not f32");
  for (size_t i = 0; i < element_count(&output); ++i) {
    printf("%.9g\n", ((const float*)output.data)[i]);
  }

  free(ones);
  embercl_request_destroy(request);
  embercl_model_destroy(model);
  embercl_core_destroy(core);
  return 0;
}
