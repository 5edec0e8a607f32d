"""Real NVRTC, from NVIDIA's wheels, with the same options for both sides."""

import ctypes
import functools
import importlib.metadata
import importlib.util
import json
import re
from pathlib import Path

from .cache import cached

# NVRTC cannot include `cuda.h`, which is where TVM's code expects this.
TENSOR_MAP = "typedef struct alignas(64) CUtensorMap_st { unsigned long long opaque[16]; } CUtensorMap;\n"


class Rejected(Exception):
    pass


def installed(pattern: str) -> list[Path]:
    spec = importlib.util.find_spec("nvidia")
    folders = spec.submodule_search_locations if spec else None
    if not (paths := [path for folder in folders or [] for path in sorted(Path(folder).glob(pattern))]):
        raise RuntimeError(f"no nvidia/{pattern} in this Python: install .ci/requirements.txt")
    return paths


@functools.cache
def library() -> ctypes.CDLL:
    # NVRTC opens its builtins by name alone, which finds them only if they are already loaded.
    ctypes.CDLL(str(installed("cuda_nvrtc/lib/libnvrtc-builtins.so.*")[0]))
    return ctypes.CDLL(str(installed("cuda_nvrtc/lib/libnvrtc.so.*")[0]))


def output(program: ctypes.c_void_p, what: str) -> str:
    size = ctypes.c_size_t()
    getattr(library(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(library(), f"nvrtcGet{what}")(program, text)
    return text.value.decode()


def ptx(cuda: str, arch: str, cache: Path) -> str:
    question = f"{importlib.metadata.version('nvidia-cuda-nvrtc-cu12')}{Path(__file__).read_text()}{arch}{cuda}"
    return str(json.loads(cached(cache, question, lambda: json.dumps(compiled(cuda, arch)))))


def compiled(cuda: str, arch: str) -> str:
    if "CUtensorMap" in cuda and not re.search(r"struct[^;]*CUtensorMap", cuda):
        cuda = TENSOR_MAP + cuda
    options = [f"--gpu-architecture={arch.replace('sm', 'compute')}", "--std=c++17"]
    options += [f"--include-path={folder}" for folder in installed("*/include")]
    encoded = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    nvrtc, program = library(), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), cuda.encode(), b"kernel.cu", 0, None, None)
    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), encoded) != 0:
            log = output(program, "ProgramLog").splitlines()
            raise Rejected(next((line for line in log if "error" in line), "no message"))
        return output(program, "PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
