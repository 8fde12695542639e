# What follows is stencilc's runtime. Its names start with an underscore, which no kernel's name does.

# Compiled together with the kernels. It releases the interpreter's lock, and takes it back now and then to run signal
# handlers and `progress`. Where those raise an exception, the call ends and ctypes raises it.
_SHIM = r"""
#include <time.h>

typedef struct {
  void *(*release)(void);
  void (*acquire)(void *);
  int (*check_signals)(void);
  void *(*call_function)(void *, const char *, ...);
  void (*drop)(void *);
} python_functions;

typedef struct {
  const python_functions *python;
  void *thread, *progress;
  double last_check;
} python_call;

static bool python_progress(void *user, int32_t step, int32_t steps) {
  python_call *call = user;
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  double seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
  bool reports = call->progress && step >= 0;
  if (call->last_check == 0) call->last_check = seconds;
  if (!reports && fabs(seconds - call->last_check) < 0.05) return false;
  call->last_check = seconds;
  call->python->acquire(call->thread);
  bool has_raised = call->python->check_signals() != 0;
  if (reports && !has_raised) {
    void *result = call->python->call_function(call->progress, steps < 0 ? "(i)" : "ii", step, steps);
    has_raised = !result;
    call->python->drop(result);
  }
  call->thread = call->python->release();
  return has_raised;
}

int stencilc_python_run(const python_functions *python, stencilc_status (*run)(const void *, void *, stencilc_call *),
                        const void *inputs, void *outputs, stencilc_call *options, void *progress) {
  python_call call = {python, python->release(), progress, 0};
  options->progress = python_progress;
  options->user = &call;
  stencilc_status status = run(inputs, outputs, options);
  python->acquire(call.thread);
  return status;
}
"""

_PYTHON_FUNCTIONS = (_ctypes.c_void_p * 5)(
    *[
        _ctypes.cast(_ctypes.pythonapi[_name], _ctypes.c_void_p)
        for _name in ["PyEval_SaveThread", "PyEval_RestoreThread", "PyErr_CheckSignals", "PyObject_CallFunction", "Py_DecRef"]
    ]
)


class KernelError(Exception):
    """The program failed: a bad index, a division by zero, an assertion. The message starts with the source's line."""


class BuildError(Exception):
    """There is no C compiler, or it cannot build the kernels so that they give the right bits."""


_ERRORS = {1: KernelError, 2: ValueError, 3: MemoryError, 5: BuildError}


class _Call(_ctypes.Structure):
    _fields_ = [
        ("threads", _ctypes.c_int32),
        ("progress", _ctypes.c_void_p),
        ("user", _ctypes.c_void_p),
        ("print", _ctypes.c_void_p),
        ("save", _ctypes.c_void_p),
        ("site", _ctypes.c_int32),
        ("message", _ctypes.c_char * 1024),
    ]

    def error(self, status):
        return _ERRORS[status](self.message.decode(errors="replace"))


def _find_compiler():
    """The words that call the compiler, and its predefined macros, which tell its version and the processor."""
    command = _os.environ.get("CC", "").split() or ["cc"]
    for choice in _FLAG_CHOICES:
        words = [*command, *_FLAGS, *choice, *_os.environ.get("CFLAGS", "").split()]
        header = "omp.h" if "-fopenmp" in choice else "stdio.h"
        try:
            done = _subprocess.run([*words, "-dM", "-E", "-include", header, "-x", "c", _os.devnull], capture_output=True)
        except FileNotFoundError:
            raise BuildError(f"there is no C compiler `{command[0]}`; {_HOW_TO_GET_A_COMPILER}") from None
        if done.returncode == 0:
            return words, done.stdout
    problem = done.stderr.decode(errors="replace").strip()
    raise BuildError(f"the C compiler `{command[0]}` does not work: {problem}\n{_HOW_TO_GET_A_COMPILER}")


def _cache_folder():
    """None where the cache is turned off or cannot be written."""
    named = _os.environ.get("STENCILC_CACHE")
    if named == "off":
        return None
    caches = _Path(_os.environ.get("XDG_CACHE_HOME") or _os.path.expanduser("~/.cache"))
    folder = _Path(named or caches / "stencilc" / "compiled", "native")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if _os.access(folder, _os.W_OK) else None


def _build_library():
    """A library gets its name in the cache only once it is whole, so builds need no lock."""
    source = _C_PATH.read_bytes()
    if not all(line.encode() in source for line in _INTERFACES):
        raise BuildError(f"{_C_PATH} was made for other parameters or outputs; run stencilc with --for python again")
    source += _SHIM.encode()
    words, identity = _find_compiler()
    name = _hashlib.sha256(repr([words, identity, source]).encode()).hexdigest()
    folder = _cache_folder()
    if folder and (folder / name).exists():
        _os.utime(folder / name)
        return _ctypes.PyDLL(str(folder.absolute() / name))
    with _tempfile.TemporaryDirectory(prefix="building-", dir=folder) as scratch:
        file, library = _Path(scratch, "kernels.c"), _Path(scratch, name).absolute()
        file.write_bytes(source)
        done = _subprocess.run([*words, "-shared", "-fPIC", file, "-o", library, "-lm"], capture_output=True)
        if done.returncode != 0:
            raise BuildError(f"`{words[0]}` could not build {_C_PATH}:\n{done.stderr.decode(errors='replace')}")
        with library.open("rb") as written:
            _os.fsync(written.fileno())
        return _ctypes.PyDLL(str(library.replace(folder.absolute() / name) if folder else library))


_C_PATH = _Path(__file__).resolve().with_name(_C_FILE)
_building = _threading.Lock()
_library = None
_has_forked = False


def _load_library():
    global _library
    with _building:
        if _library is None:
            library = _build_library()
            library.stencilc_python_run.argtypes = [_ctypes.c_void_p] * 6
            _library = library
    return _library


def _note_fork():
    """OpenMP's threads do not survive a fork, and the child would wait for them for ever. So it uses none."""
    global _has_forked, _building
    _has_forked, _building = True, _threading.Lock()


_os.register_at_fork(after_in_child=_note_fork)

# For each type: its dtype, and the `struct` code of a scalar.
_TYPES = {
    "Float16": (_np.dtype("float16"), "f"),
    "Float32": (_np.dtype("float32"), "f"),
    "Float64": (_np.dtype("float64"), "d"),
    "Int32": (_np.dtype("int32"), "i"),
    "UInt32": (_np.dtype("uint32"), "I"),
    "Bool": (_np.dtype("bool"), "?"),
}

# Magnitudes below the first round to a Float32 of zero, and those from the second to infinity.
_FLOAT32_ZERO, _FLOAT32_INFINITY = float.fromhex("0x1.ffffffp-127"), float.fromhex("0x1.ffffffp127")


def _converted(name, element_type, given):
    """Floats are rounded to a narrower type, and any other conversion must change no value."""
    dtype = _TYPES[element_type][0]
    if given.dtype.kind not in "biuf":
        raise TypeError(f"`{name}` takes {element_type}, and was given {given.dtype}")
    with _np.errstate(all="ignore"):
        if given.dtype.kind == dtype.kind == "f":
            if element_type == "Float32" and given.dtype.itemsize > 4:
                given = _np.where(_np.abs(given) < _FLOAT32_ZERO, _np.copysign(0, given), given)
            return given.astype(dtype, order="F")
        result = given.astype(dtype, order="F")
        changed = (result != given) | (result.astype(given.dtype) != given)
    if changed.any():
        raise ValueError(f"`{name}` takes {element_type}, and no {element_type} equals {given[changed].flat[0]}")
    return result


def _array_argument(name, element_type, rank, value):
    if type(value) is not _np.ndarray and _np.ma.is_masked(value):
        raise ValueError(f"`{name}` has masked elements; give them a value with `filled`")
    given = _np.asarray(value)
    if given.ndim != rank:
        raise ValueError(f"`{name}` has shape {given.shape}, and the kernel takes an array of rank {rank}")
    dtype, flags = _TYPES[element_type][0], given.flags
    if given.dtype == dtype and flags.f_contiguous and flags.aligned:
        return given
    if given.size > 2**30:
        raise ValueError(f"`{name}` has shape {given.shape}, and the limit is 2^30 elements")
    result = _converted(name, element_type, given)
    if given.dtype.kind == "f" and given.itemsize > dtype.itemsize and not _np.array_equal(result, given, equal_nan=True):
        _warnings.warn(f"`{name}` holds {given.dtype}, which is rounded to {element_type}", stacklevel=4)
    return result


def _scalar_argument(name, element_type, value):
    if type(value) is float and element_type == "Float64":
        return value
    if type(value) is float and element_type == "Float32" and _FLOAT32_ZERO <= abs(value) < _FLOAT32_INFINITY:
        return value
    if type(value) is int and element_type != "Bool" and 0 <= value <= (2048 if element_type == "Float16" else 2**24):
        return value
    given = _np.asarray(float(value) if type(value) is int and "Float" in element_type else value)
    if given.ndim != 0 or (given.dtype.kind == "b" and element_type != "Bool"):
        raise TypeError(f"`{name}` takes one {element_type}, and was given {type(value).__name__}")
    return _converted(name, element_type, given).item()


def _layout(members):
    """The C structure of these (name, type, rank, has a default)."""
    codes = [f"P{rank}q" if rank else "?" * is_optional + _TYPES[kind][1] for _, kind, rank, is_optional in members]
    return _struct.Struct("".join(codes) + "x0q")


class _Value(_ctypes.Structure):
    _fields_ = [
        ("name", _ctypes.c_char_p),
        ("type", _ctypes.c_int),
        ("rank", _ctypes.c_int32),
        ("shape", _ctypes.c_int64 * 4),
        ("data", _ctypes.c_void_p),
    ]

    def copied(self):
        """An array, or a NumPy scalar."""
        array = _np.empty(self.shape[: self.rank], list(_TYPES.values())[self.type][0], "F")
        _ctypes.memmove(array.ctypes.data, self.data, array.nbytes)
        return array if self.rank else array[()]


_Print = _ctypes.CFUNCTYPE(_ctypes.c_bool, _ctypes.c_void_p, _ctypes.c_char_p)
_Save = _ctypes.CFUNCTYPE(_ctypes.c_bool, _ctypes.c_void_p, _ctypes.POINTER(_Value), _ctypes.c_int32)


def _watch(call, on_print, on_save):
    """An exception must not pass through C. So it ends the call, and is left in the list that this returns."""
    raised = []

    def guarded(action):
        try:
            action()
        except BaseException as exception:
            raised.append(exception)
        return len(raised) > 0

    write = on_print or (lambda text: _builtins.print(text, end="", flush=True))
    call.print = _ctypes.cast(_Print(lambda _, text: guarded(lambda: write(text.decode()))), _ctypes.c_void_p)
    if on_save is not None:
        save = lambda values: on_save({value.name.decode(): value.copied() for value in values})
        call.save = _ctypes.cast(_Save(lambda _, values, count: guarded(lambda: save(values[:count]))), _ctypes.c_void_p)
    return raised


class _Kernel:
    is_watched = False

    def __init__(self, name, functions, inputs, outputs, results=None):
        self.name, self.functions, self.inputs, self.outputs, self.results = name, functions, inputs, outputs, results
        self.input_layout, self.output_layout = _layout(inputs), _layout(outputs)
        self.output_memory = _ctypes.c_int64 * (self.output_layout.size // 8)
        self.parameters = list(dict.fromkeys(name.split(".")[0] for name, *_ in inputs))
        self.run = None

    def load(self):
        library = _load_library()
        self.shapes, run = library[self.functions[0]], library[self.functions[1]]
        self.run = _functools.partial(library.stencilc_python_run, _PYTHON_FUNCTIONS, _ctypes.cast(run, _ctypes.c_void_p))

    def merged(self, values, by_source_name):
        """Takes the arguments that come by a name which Python cannot write, as in **{"δˣ": 1}."""
        values, names = list(values), self.parameters
        for name, value in by_source_name.items():
            if name not in names or values[names.index(name)] is not None:
                raise TypeError(f"{self.name}() got an unexpected or repeated argument `{name}`")
            values[names.index(name)] = value
        return values

    def targets(self, out):
        """What `out` gives for each output."""
        names = list(self.results._fields) if self.results else [self.outputs[0][0]]
        if isinstance(out, dict) and all(name in names for name in out):
            targets = [out.get(name) for name in names]
        else:
            targets = list(out) if isinstance(out, (tuple, list)) else [out]
        if isinstance(out, dict) and targets[0] is out or len(targets) != len(names):
            raise ValueError(f"`out` takes an array or None for each of the outputs: {', '.join(names)}")
        for target, (name, element_type, _, _) in zip(targets, self.outputs):
            dtype = _TYPES[element_type][0]
            if target is not None and not (isinstance(target, _np.ndarray) and target.dtype == dtype and target.flags.writeable):
                raise TypeError(f"`out` for `{name}` must be a writable array of {dtype}")
        return targets

    def __call__(self, values, out, threads, progress, on_print, on_save):
        fields, arrays = [], []
        for (name, element_type, rank, is_optional), value in zip(self.inputs, values):
            if value is None:
                if not is_optional:
                    raise TypeError(f"{self.name}() is missing the argument `{name}`")
                fields += (False, 0)
            elif rank:
                arrays.append(_array_argument(name, element_type, rank, value))
                fields += (arrays[-1].ctypes.data, *arrays[-1].shape)
            else:
                value = _scalar_argument(name, element_type, value)
                fields += (True, value) if is_optional else (value,)
        if threads is not None and not 1 <= threads <= 1024:
            raise ValueError("`threads` must be from 1 to 1024")
        targets = [None] * len(self.outputs) if out is None else self.targets(out)
        if self.run is None:
            self.load()
        inputs, outputs = self.input_layout.pack(*fields), self.output_memory()
        call = _Call(1 if _has_forked else threads or 0)
        call_address = _ctypes.byref(call)
        status = self.shapes(inputs, outputs, call_address)
        if status:
            raise call.error(status)

        fields, results, at = list(self.output_layout.unpack(outputs)), [], 0
        for (name, element_type, rank, _), target in zip(self.outputs, targets):
            shape = tuple(fields[at + 1 : at + 1 + rank])
            if target is not None and target.shape != shape:
                raise ValueError(f"`out` for `{name}` has shape {target.shape}, and that output has {shape}")
            if rank:
                is_direct = target is not None and target.flags.f_contiguous and target.flags.aligned
                if is_direct and not any(_np.may_share_memory(target, other) for other in arrays):
                    arrays.append(target)
                else:
                    arrays.append(_np.empty(shape, _TYPES[element_type][0], "F"))
                fields[at] = arrays[-1].ctypes.data
            results.append(arrays[-1] if rank else at)
            at += 1 + rank
        self.output_layout.pack_into(outputs, 0, *fields)
        report = None if progress is None else lambda step, steps=None: progress(step, steps)
        raised = self.is_watched and _watch(call, on_print, on_save)
        status = self.run(inputs, outputs, call_address, report and id(report))
        if status:
            raise raised[0] if raised else call.error(status)

        for k, (_, element_type, rank, _) in enumerate(self.outputs):
            if not rank:
                results[k] = _TYPES[element_type][0].type(self.output_layout.unpack(outputs)[results[k]])
            if targets[k] is not None and targets[k] is not results[k]:
                targets[k][...] = results[k]
                results[k] = targets[k]
        return self.results._make(results) if self.results else results[0]


def _field_of(record, names, paths):
    """A record is a dict, a sequence for a tuple, or any object with attributes. `names` are the spellings of one field."""
    if isinstance(record, dict):
        unknown = [key for key in record if key not in paths]
        if unknown:
            raise TypeError(f"there is no field `{unknown[0]}`")
        return record.get(names[0], record.get(names[1]))
    if names[0].isdigit():
        return None if record is None else record[int(names[0]) - 1]
    return _builtins.getattr(record, names[1], None)


def _nested(fields):
    groups = {}
    for path, value in fields:
        groups.setdefault(path[0], []).append((path[1:], value))
    items = [_nested(inner) if inner[0][0] else inner[0][1] for inner in groups.values()]
    return tuple(items) if "1" in groups else _collections.namedtuple("Record", list(groups), rename=True)._make(items)


class _RecordKernel(_Kernel):
    """A kernel with records among its parameters or outputs. A path is a field's whole name as Python spells it."""

    def __init__(self, name, functions, inputs, outputs, input_paths, output_paths):
        flat = type("Flat", (), {"_fields": output_paths, "_make": list})
        _Kernel.__init__(self, name, functions, inputs, outputs, flat)
        self.paths = [list(zip(own.split("."), path.split("."))) for (own, *_), path in zip(inputs, input_paths)]

    def __call__(self, values, out, threads, progress, on_print, on_save):
        fields = []
        for path in self.paths:
            value = values[self.parameters.index(path[0][0])]
            for depth, names in list(enumerate(path))[1:]:
                beside = [name for other in self.paths if other[:depth] == path[:depth] for name in other[depth]]
                value = _field_of(value, names, beside)
            fields.append(value)
        results = _Kernel.__call__(self, fields, out, threads, progress, on_print, on_save)
        paths = [path.split(".") for path in self.results._fields]
        return results[0] if len(paths) == len(paths[0]) == 1 else _nested(list(zip(paths, results)))
