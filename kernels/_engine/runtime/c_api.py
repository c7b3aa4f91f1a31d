"""What kernels call of Python's C API. Objects are addresses, and 0 in the place of one means that it has raised."""

from numba import types

_word = types.intp

# These need the GIL.
hold = types.ExternalFunction("Py_IncRef", types.none(_word))
drop = types.ExternalFunction("Py_DecRef", types.none(_word))
attribute = types.ExternalFunction("PyObject_GetAttr", _word(_word, _word))
call_object = types.ExternalFunction("PyObject_CallNoArgs", _word(_word))
new_integer = types.ExternalFunction("PyLong_FromSsize_t", _word(_word))
as_integer = types.ExternalFunction("PyLong_AsLongLongAndOverflow", types.int64(_word, _word))
as_real = types.ExternalFunction("PyFloat_AsDouble", types.float64(_word))
as_tuple = types.ExternalFunction("PySequence_Tuple", _word(_word))
count_characters = types.ExternalFunction("PyUnicode_GetLength", _word(_word))
copy_characters = types.ExternalFunction("PyUnicode_AsUCS4", _word(_word, _word, _word, types.intc))
new_bytes = types.ExternalFunction("PyBytes_FromStringAndSize", _word(_word, _word))
contents = types.ExternalFunction("PyBytes_AsString", _word(_word))
raise_memory_error = types.ExternalFunction("PyErr_NoMemory", _word())
release_gil = types.ExternalFunction("PyEval_SaveThread", _word())

# These do not.
take_gil = types.ExternalFunction("PyEval_RestoreThread", types.none(_word))
allocate = types.ExternalFunction("PyMem_RawMalloc", _word(_word))
free = types.ExternalFunction("PyMem_RawFree", types.none(_word))
acquire_lock = types.ExternalFunction("PyThread_acquire_lock_timed", types.intc(_word, types.int64, types.intc))
release_lock = types.ExternalFunction("PyThread_release_lock", types.none(_word))
native_id = types.ExternalFunction("PyThread_get_thread_native_id", _word())
