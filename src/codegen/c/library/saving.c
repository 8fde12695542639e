/* Hands the values of `@save` to the caller, in the form of outputs. They come with a Float16 element as a float. */

NEVER_INLINE stencilc_status save_values(call_state *state, stencilc_value *values, int count) {
  run_queue(state);
  for (stencilc_value *value = values; value < values + count; value++) {
    void *data = (void *)value->data;
    if (value->type == STENCILC_FLOAT16) {
      TRY(take_array(state, &value->data, value->name, sizeof(uint16_t), value->rank, value->shape, NULL));
      copy_array(state, (void *)value->data, data, sizeof(uint16_t), value->rank, value->shape, COPY_TO_FLOAT16);
    }
    /* No operation tells NaNs apart, so they can get their one pattern in place. */
    else if (value->type == STENCILC_FLOAT32) copy_array(state, data, data, sizeof(float), value->rank, value->shape, COPY_CLEAN_FLOAT32);
    else if (value->type == STENCILC_FLOAT64) copy_array(state, data, data, sizeof(double), value->rank, value->shape, COPY_CLEAN_FLOAT64);
    run_queue(state);
  }
  return_float_mode(state);
  state->is_aborted = state->is_aborted || state->options->save(state->options->user, values, count);
  take_float_mode(state);
  for (int k = 0; k < count; k++) if (values[k].type == STENCILC_FLOAT16) release_array(state, values[k].data);
  return state->is_aborted ? STENCILC_ABORTED : STENCILC_OK;
}
