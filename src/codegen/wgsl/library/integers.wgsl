// Integer operations that WGSL lacks or defines otherwise, and failure reporting. All lowerings share them.

// Some drivers get `%` of negative operands wrong, so the remainder comes from the quotient.
fn rem_i32(a: i32, b: i32) -> i32 { return select(a - (a / b) * b, 0, b == 0); }

fn fld_i32(a: i32, b: i32) -> i32 { return a / b - i32((rem_i32(a, b) != 0) & ((a ^ b) < 0)); }

fn mod_i32(a: i32, b: i32) -> i32 {
  let rest = rem_i32(a, b);
  return select(rest, rest + b, (rest != 0) & ((rest ^ b) < 0));
}

fn mod1_i32(a: i32, b: i32) -> i32 {
  let rest = mod_i32(a, b);
  return select(rest, b, rest == 0);
}

fn shl_i32(a: i32, n: i32) -> i32 { return select(select(0, a << u32(n & 31), n < 32), a >> u32(-clamp(n, -31, 0)), n < 0); }

fn shr_i32(a: i32, n: i32) -> i32 { return shl_i32(a, -max(n, -32)); }

fn shl_u32(a: u32, n: i32) -> u32 { return select(select(a << u32(n & 31), a >> u32(-n & 31), n < 0), 0u, (n > 31) | (n < -31)); }

fn shr_u32(a: u32, n: i32) -> u32 { return shl_u32(a, -max(n, -32)); }

fn pow_i32(a: i32, n: u32) -> i32 {
  var power = 1;
  for (var bit = 31 - i32(countLeadingZeros(n)); bit >= 0; bit--) {
    power = power * power * select(1, a, ((n >> u32(bit)) & 1u) == 1u);
  }
  return power;
}

fn magnitude_i32(a: i32) -> u32 { return select(bitcast<u32>(a), 0u - bitcast<u32>(a), a < 0); }

fn saturated(magnitude: u32, negative: bool) -> i32 {
  return bitcast<i32>(select(min(magnitude, MAGNITUDE), 0u - min(magnitude, SIGN), negative));
}

// The number of a check that failed, or 0. Where the host gives more words, they are a flag that a thread has failed,
// the number of that first thread's failure, and its details.
@group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;

// Returns whether this thread is to give the details.
fn report(failure: i32) -> bool {
  if failure == 0 { return false; }
  atomicMax(&status[0], u32(failure));
  if arrayLength(&status) < 26u || atomicExchange(&status[1], 1u) != 0u { return false; }
  atomicStore(&status[2], u32(failure));
  return true;
}

fn report_detail(position: u32, word: i32) {
  atomicStore(&status[3u + position], bitcast<u32>(word));
}

// Some drivers give an invocation one budget of trips for all its loops, and end each loop at once when it is spent.
// One more short loop, after the others, shows whether that happened.
fn report_cut_off() {
  var trips = zero;
  while trips < 3u { trips += 1u + zero; }
  if trips < 3u { atomicMax(&status[0], 0x7fffffffu); }
}

// Division is slow, so for a divisor that all threads share, the host gives (2^32 − 1) ÷ |b|. That leaves at most 1 to add.
fn div_by(a: i32, b: i32, inverse: u32) -> i32 {
  let divisor = max(magnitude_i32(b), 1u);
  let low = mulhi_u32(magnitude_i32(a), inverse);
  let quotient = bitcast<i32>(low + u32(magnitude_i32(a) - low * divisor >= divisor));
  return select(quotient, 0 - quotient, (a ^ b) < 0);
}

fn rem_by(a: i32, b: i32, inverse: u32) -> i32 { return select(a - div_by(a, b, inverse) * b, 0, b == 0); }

fn mod_by(a: i32, b: i32, inverse: u32) -> i32 {
  let rest = rem_by(a, b, inverse);
  return select(rest, rest + b, (rest != 0) & ((rest ^ b) < 0));
}

fn mod1_by(a: i32, b: i32, inverse: u32) -> i32 {
  let rest = mod_by(a, b, inverse);
  return select(rest, b, rest == 0);
}

// A remainder from `first` up, of a number that is known to be within one period of that range.
fn once_round(a: i32, b: i32, first: i32) -> i32 { return select(select(a, a - b, a - first >= b), a + b, a < first); }
