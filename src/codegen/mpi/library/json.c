/* Just enough JSON for a saved state. The text has no white space, and a value is a pointer to its first character. */

/* Drops the white space outside strings. */
NEVER_INLINE void compact_json(char *text) {
  char *to = text;
  for (bool in_string = false; *text; text++) {
    if (!in_string && strchr(" \t\r\n", *text)) continue;
    in_string ^= *text == '"';
    if (*text == '\\' && text[1]) *to++ = *text++;
    *to++ = *text;
  }
  *to = 0;
}

NEVER_INLINE const char *json_end(const char *at) {
  bool in_string = false;
  for (int depth = 0; *at && (in_string || depth > 0 || !strchr(",:]}", *at)); at++) {
    if (*at == '\\' && at[1]) at++;
    else if (*at == '"') in_string = !in_string;
    else if (!in_string) depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
  }
  return at;
}

/* The first item of a list, or the first key of an object. NULL if there is none. */
ALWAYS_INLINE const char *json_first(const char *at) { return (*at == '[' || *at == '{') && at[1] && !strchr("]}", at[1]) ? at + 1 : NULL; }

/* The value after a key. */
ALWAYS_INLINE const char *json_value(const char *key) { return *json_end(key) == ':' ? json_end(key) + 1 : ""; }

NEVER_INLINE const char *json_next(const char *at) {
  at = json_end(*json_end(at) == ':' ? json_value(at) : at);
  return *at == ',' ? at + 1 : NULL;
}

NEVER_INLINE bool json_equal(const char *a, const char *b) { return json_end(a) - a == json_end(b) - b && memcmp(a, b, (size_t)(json_end(a) - a)) == 0; }

/* The value with the same key as `key`, or an empty one. */
NEVER_INLINE const char *json_at(const char *object, const char *key) {
  for (const char *it = json_first(object); it; it = json_next(it)) if (json_equal(it, key)) return json_value(it);
  return "";
}

#define JSON_FIELD(object, name) json_at(object, "\"" name "\"")

/* The text between a string's quotes. Names, numbers and hashes have no escapes. */
NEVER_INLINE char *json_text(const char *at) { return *at == '"' && json_end(at) > at + 1 ? new_text("%.*s", (int)(json_end(at) - at - 2), at + 1) : new_text("%s", ""); }

NEVER_INLINE sha256_text hash_json(const char *at) {
  sha256_state hash = start_sha256();
  add_to_sha256(&hash, at, (size_t)(json_end(at) - at));
  return finish_sha256(&hash);
}
