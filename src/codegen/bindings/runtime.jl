"The program failed: a bad index, a division by zero, an assertion. The message starts with the source's line."
struct KernelError <: Exception
    msg::String
end

"There is no C compiler, or it cannot build the kernels so that they give the right bits."
struct BuildError <: Exception
    msg::String
end

Base.showerror(io::IO, error::Union{KernelError,BuildError}) = print(io, nameof(typeof(error)), ": ", error.msg)

"Whether the command succeeds, and what it prints."
function outcome_of(words)
    output = IOBuffer()
    succeeds = success(pipeline(Cmd(String.(words)); stdout = output, stderr = output))
    return succeeds, String(take!(output))
end

"The words that call the compiler, and its predefined macros, which tell its version and the processor."
function find_compiler()
    command = split(get(ENV, "CC", ""))
    isempty(command) && push!(command, "cc")
    Sys.which(command[1]) === nothing && throw(BuildError("there is no C compiler `$(command[1])`; $HOW_TO_GET_A_COMPILER"))
    output = ""
    for choice in FLAG_CHOICES
        words = String[command; FLAGS; choice; split(get(ENV, "CFLAGS", ""))]
        header = "-fopenmp" in choice ? "omp.h" : "stdio.h"
        succeeds, output = outcome_of([words; "-dM"; "-E"; "-include"; header; "-x"; "c"; "/dev/null"])
        succeeds && return words, output
    end
    throw(BuildError("the C compiler `$(command[1])` does not work: $output$HOW_TO_GET_A_COMPILER"))
end

"A new folder in the cache. Where that is turned off or cannot be written, it lies in one that ends with this process."
function scratch_folder()
    named, caches = get(ENV, "STENCILC_CACHE", ""), get(ENV, "XDG_CACHE_HOME", "")
    default = joinpath(isempty(caches) ? joinpath(homedir(), ".cache") : caches, "stencilc", "compiled")
    try
        named == "off" || return mktempdir(mkpath(abspath(isempty(named) ? default : named, "native"); mode = 0o700); prefix = "building-")
    catch error
        error isa Base.IOError || rethrow()
    end
    return mktempdir(mktempdir())
end

"A library gets its name in the cache only once it is whole, so builds need no lock."
function build_library()
    source = read(C_PATH, String)
    all(line -> occursin(line, source), INTERFACES) ||
        throw(BuildError("$C_PATH was made for other parameters or outputs; run stencilc with --for julia again"))
    words, identity = find_compiler()
    scratch = scratch_folder()
    try
        library = joinpath(dirname(scratch), string(hash((words, identity, source)); base = 16, pad = 64) * ".so")
        isfile(library) && return touch(library)
        file, built = joinpath(scratch, "kernels.c"), joinpath(scratch, "kernels.so")
        write(file, source)
        succeeds, output = outcome_of([words; "-shared"; "-fPIC"; file; "-o"; built; "-lm"])
        succeeds || throw(BuildError("`$(words[1])` could not build $C_PATH:\n$output"))
        open(written -> ccall(:fsync, Cint, (RawFD,), RawFD(fd(written))), built)
        Base.Filesystem.rename(built, library)
        return library
    finally
        rm(scratch; recursive = true, force = true)
    end
end

const LIBRARY = Ref(C_NULL)
const BUILDING = ReentrantLock()

function c_function(name)
    lock(BUILDING) do
        LIBRARY[] == C_NULL && (LIBRARY[] = Libc.Libdl.dlopen(build_library()))
    end
    return Libc.Libdl.dlsym(LIBRARY[], name)
end

"A parameter or an output. A scalar has the rank 0."
struct Member
    name::Symbol
    type::DataType
    rank::Int
    has_default::Bool
end

struct Kernel
    name::String
    shapes::Symbol
    run::Symbol
    inputs::Vector{Member}
    outputs::Vector{Member}
end

"Floats are rounded to a narrower type, and any other conversion must change no value."
function converted(name, ::Type{T}, x) where {T}
    x isa Real || throw(ArgumentError("`$name` takes $T, and was given $(typeof(x))"))
    if T <: AbstractFloat && !(x isa Integer)
        return T === Float32 && abs(x) < 0x1.ffffffp-127 ? copysign(0.0f0, x) : T(x)
    end
    fits = T <: AbstractFloat ? T(x) == x : isinteger(x) && typemin(T) <= x <= typemax(T)
    return fits ? T(x) : throw(ArgumentError("`$name` takes $T, and no $T equals $x"))
end

"Whether C can use the array's memory as it is."
is_dense(array, type) = array isa StridedArray{type} && strides(array) == Base.size_to_strides(1, size(array)...)

function array_argument((; name, type, rank)::Member, given)
    given isa AbstractArray && ndims(given) == rank ||
        throw(ArgumentError("`$name` takes an array of rank $rank, and was given $(summary(given))"))
    length(given) <= 2^30 || throw(ArgumentError("`$name` has size $(size(given)), and the limit is 2^30 elements"))
    is_dense(given, type) && return given
    result = map!(x -> converted(name, type, x), Array{type}(undef, size(given)), collect(given))
    any(((a, b),) -> a != b && !isnan(a), zip(result, given)) &&
        @warn "`$name` holds $(eltype(given)), which is rounded to $type" maxlog = 1 _id = name
    return result
end

function scalar_argument((; name, type)::Member, given)
    given isa Bool && type !== Bool && throw(ArgumentError("`$name` takes $type, and was given a Bool"))
    return converted(name, type, given isa Integer && type <: AbstractFloat ? float(given) : given)
end

"C holds a Float16 scalar as a float."
field_type(type) = type === Float16 ? Float32 : type

"Appends a field to a C structure, after the padding that it needs. Returns its offset."
function push_field!(structure::Vector{UInt8}, value)
    offset = cld(length(structure), sizeof(value)) * sizeof(value)
    append!(resize!(structure, offset), reinterpret(UInt8, [value]))
    return offset
end

field_at(structure, type, offset) = GC.@preserve structure unsafe_load(Ptr{type}(pointer(structure) + offset))

mutable struct Call
    threads::Int32
    progress::Ptr{Cvoid}
    user::Ptr{Cvoid}
    print::Ptr{Cvoid}
    save::Ptr{Cvoid}
    site::Int32
    message::NTuple{1024,UInt8}
    # C sees only the fields above.
    callbacks::Any
    exception::Any
    Call(threads, callbacks) = (call = new(threads, C_NULL, C_NULL, C_NULL, C_NULL); call.callbacks = callbacks; call.exception = nothing; call)
end

struct SavedValue
    name::Cstring
    type::Cint
    rank::Int32
    shape::NTuple{4,Int64}
    data::Ptr{Cvoid}
end

function copied((; type, rank, shape, data)::SavedValue)
    element = (Float16, Float32, Float64, Int32, UInt32, Bool)[type+1]
    return rank == 0 ? unsafe_load(Ptr{element}(data)) : copy(unsafe_wrap(Array, Ptr{element}(data), shape[1:rank]))
end

"An exception must not pass through C. So Ctrl+C is held back except here, where it is caught and ends the call."
function calling_back(action, user::Ptr{Cvoid})::Bool
    call = unsafe_pointer_to_objref(user)::Call
    try
        reenable_sigint() do
            GC.safepoint()
            action(call.callbacks)
        end
        return false
    catch exception
        call.exception = exception
        return true
    end
end

report_progress(user, step, steps) = calling_back(user) do (; progress)
    step >= 0 && progress !== nothing && progress(Int(step), steps < 0 ? nothing : Int(steps))
end

report_print(user, text) = calling_back(((; on_print),) -> something(on_print, print)(unsafe_string(text)), user)

report_save(user, values, count) = calling_back(user) do (; on_save)
    on_save(NamedTuple(Symbol(unsafe_string(value.name)) => copied(value) for value in unsafe_wrap(Array, values, count)))
end

function call_c(name, inputs, outputs, call::Call)
    entry = c_function(name)
    call.user = pointer_from_objref(call)
    call.progress = @cfunction(report_progress, Bool, (Ptr{Cvoid}, Int32, Int32))
    call.print = @cfunction(report_print, Bool, (Ptr{Cvoid}, Cstring))
    call.callbacks.on_save === nothing || (call.save = @cfunction(report_save, Bool, (Ptr{Cvoid}, Ptr{SavedValue}, Int32)))
    status = disable_sigint(() -> ccall(entry, Cint, (Ptr{UInt8}, Ptr{UInt8}, Any), inputs, outputs, call))
    status == 0 && return
    status == 3 && throw(OutOfMemoryError())
    status == 4 && throw(call.exception)
    message = GC.@preserve call unsafe_string(Ptr{UInt8}(call.user) + fieldoffset(Call, 7))
    throw(status == 1 ? KernelError(message) : status == 2 ? ArgumentError(message) : BuildError(message))
end

"The parts of a name such as `p.dx`. A number is a position in a tuple."
path_of(member) = [something(tryparse(Int, part), Symbol(part)) for part in split(String(member.name), '.')]

"A field of a record, which is a named tuple or any struct, or `nothing` if it has none. `known` are all the fields that the kernel takes from it."
function field_of(record, key, known)
    record isa NamedTuple && !(keys(record) ⊆ known) && throw(ArgumentError("there is no field `$(first(setdiff(keys(record), known)))`"))
    return record === nothing ? nothing : key isa Int ? record[key] : hasproperty(record, key) ? getproperty(record, key) : nothing
end

function nested(fields)
    names = unique(first(path) for (path, _) in fields)
    items = map(names) do name
        inner = [(path[2:end], value) for (path, value) in fields if first(path) == name]
        isempty(inner[1][1]) ? inner[1][2] : nested(inner)
    end
    return names[1] isa Int ? Tuple(items) : NamedTuple{Tuple(names)}(Tuple(items))
end

has_records(members) = any(member -> '.' in String(member.name), members)

"The value given for each parameter or field of one, or `nothing`."
function arguments_of(kernel::Kernel, by_position, by_name)
    has_records(kernel.inputs) || return arguments_of(kernel, [member.name for member in kernel.inputs], by_position, by_name)
    paths = map(path_of, kernel.inputs)
    names = unique(first.(paths))
    values = arguments_of(kernel, names, by_position, by_name)
    return map(paths) do path
        beside(depth) = [other[depth] for other in paths if length(other) >= depth && other[1:depth-1] == path[1:depth-1]]
        foldl((record, depth) -> field_of(record, path[depth], beside(depth)), 2:length(path); init = values[findfirst(==(path[1]), names)])
    end
end

function arguments_of(kernel::Kernel, names, by_position, by_name)
    length(by_position) <= length(names) || throw(ArgumentError("`$(kernel.name)` takes at most $(length(names)) arguments"))
    values = Any[by_position..., fill(nothing, length(names) - length(by_position))...]
    for (name, value) in by_name
        k = findfirst(==(name), names)
        k === nothing && throw(ArgumentError("there is no parameter `$name`; the kernel takes $(join(names, ", "))"))
        k > length(by_position) || throw(ArgumentError("`$name` is given twice"))
        values[k] = value
    end
    return values
end

"What `out` gives for each output."
function targets_of(kernel::Kernel, out)
    names = [member.name for member in kernel.outputs]
    out === nothing && return Any[nothing for _ in names]
    out isa NamedTuple && keys(out) ⊆ names && return Any[get(out, name, nothing) for name in names]
    targets = out isa Tuple ? Any[out...] : Any[out]
    length(targets) == length(names) && !(out isa NamedTuple) && return targets
    throw(ArgumentError("`out` takes an array or `nothing` for each of the outputs: $(join(names, ", "))"))
end

function (kernel::Kernel)(by_position, by_name, out, threads, progress, on_print, on_save)
    threads === nothing || 1 <= threads <= 1024 || throw(ArgumentError("`threads` must be from 1 to 1024"))
    inputs, outputs, arrays = UInt8[], UInt8[], Any[]
    for (member, value) in zip(kernel.inputs, arguments_of(kernel, by_position, by_name))
        value === nothing && !member.has_default && throw(ArgumentError("the argument `$(member.name)` is missing"))
        member.has_default && push_field!(inputs, value !== nothing)
        if member.rank == 0
            push_field!(inputs, field_type(member.type)(value === nothing ? 0 : scalar_argument(member, value)))
        else
            push!(arrays, array_argument(member, value))
            foreach(field -> push_field!(inputs, field), (pointer(arrays[end]), Int64.(size(arrays[end]))...))
        end
    end
    offsets = map(kernel.outputs) do member
        offset = push_field!(outputs, member.rank > 0 ? C_NULL : zero(field_type(member.type)))
        foreach(_ -> push_field!(outputs, Int64(0)), 1:member.rank)
        offset
    end
    targets, call = targets_of(kernel, out), Call(something(threads, 0), (; progress, on_print, on_save))
    call_c(kernel.shapes, inputs, outputs, call)

    results = map(kernel.outputs, offsets, targets) do (; name, type, rank), offset, target
        shape = ntuple(axis -> field_at(outputs, Int64, offset + 8axis), rank)
        target === nothing || target isa AbstractArray{type} && size(target) == shape ||
            throw(ArgumentError("`out` for `$name` must be an array of $type with size $shape, and is $(summary(target))"))
        rank == 0 && return nothing
        is_direct = is_dense(target, type) && !any(other -> Base.mightalias(target, other), arrays)
        push!(arrays, is_direct ? target : Array{type}(undef, shape))
        outputs[offset .+ (1:8)] = reinterpret(UInt8, [pointer(arrays[end])])
        arrays[end]
    end
    GC.@preserve arrays call_c(kernel.run, inputs, outputs, call)

    values = ntuple(length(results)) do k
        (; type, rank), target = kernel.outputs[k], targets[k]
        result = rank > 0 ? results[k] : type(field_at(outputs, field_type(type), offsets[k]))
        target === nothing || target === result ? result : copyto!(target, result)
    end
    has_records(kernel.outputs) && return nested(collect(zip(map(path_of, kernel.outputs), values)))
    return length(values) == 1 ? values[1] : NamedTuple{Tuple(member.name for member in kernel.outputs)}(values)
end
