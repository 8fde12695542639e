/* What a run's results depend on, as a saved state records it. tools/long-runs/identity.ts writes the same. */

/* All ranks call it. Before the inputs are read there is no `state`, and each array's hash is taken from `saved` arguments. */
NEVER_INLINE char *identity_json(call_state *state, const char *saved) {
  const kernel_description *kernel = run_options.kernel;
  printed_text out = {0};
  add_text(&out, "{\"sources\":%s,\"kernel\":\"%s\",\"options\":%s,\"arguments\":{", kernel->sources, kernel->name, kernel->options);
  const char *comma = "";
  EACH_PARAMETER(it) {
    if (!it->is_given || is_state_name(it->name)) continue;
    const stencilc_value value = parameter_value(it);
    const char *known = saved ? strstr(json_text(json_at(saved, new_text("\"%s\"", it->name))), " sha256 ") : NULL;
    const char *hash = it->rank > 0 && state ? new_text(" sha256 %s", hash_value(state, &value).text) : known ? known : "";
    if (it->rank > 0) add_text(&out, "%s\"%s\":\"[%s]%s\"", comma, it->name, sizes_text(it->rank, it->shape, ", "), hash);
    else add_text(&out, "%s\"%s\":\"%s\"", comma, it->name, show_scalar(it->type, element_of(&value, 0), STYLE_PRINT).text);
    comma = ",";
  }
  add_text(&out, "}}");
  return out.text;
}

NEVER_INLINE void find_change(const char *before, const char *now, problem_text *difference) {
  for (int side = 0; side < 2; side++) {
    for (const char *key = json_first(side ? now : before); key; key = json_next(key)) {
      const char *was = json_at(before, key), *is = json_at(now, key);
      if (!json_equal(was, is)) set_problem(difference, "`%s` was %s, and is now %s", json_text(key), *was ? json_text(was) : "not given", *is ? json_text(is) : "not given");
    }
  }
}

/* Sets the first way in which this run's program is not the one that saved a state. */
NEVER_INLINE void compare_programs(const char *saved, problem_text *difference) {
  const kernel_description *kernel = run_options.kernel;
  const char *was = json_first(JSON_FIELD(saved, "sources"));
  for (const char *is = json_first(kernel->sources); is; is = json_next(is), was = was ? json_next(was) : NULL) {
    if (was && json_equal(JSON_FIELD(was, "sha256"), JSON_FIELD(is, "sha256"))) continue;
    const char *name = json_text(JSON_FIELD(is, "name"));
    if (!was || json_equal(JSON_FIELD(was, "name"), JSON_FIELD(is, "name"))) set_problem(difference, "the source of %s has changed", name);
    else set_problem(difference, "the program was %s, and is now %s", json_text(JSON_FIELD(was, "name")), name);
  }
  const char *name = json_text(JSON_FIELD(saved, "kernel"));
  if (strcmp(name, kernel->name) != 0) set_problem(difference, "the kernel was `%s`, and is now `%s`", name, kernel->name);
  find_change(JSON_FIELD(saved, "options"), kernel->options, difference);
}
