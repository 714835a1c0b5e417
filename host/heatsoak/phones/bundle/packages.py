"""The conda-forge packages that the phones' Python is made from: the very files that the tests run.

To move to others, change them here and run tests/host/phones. Cached bundles are then built again.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    license: str
    sha256: str


#: By each file's path in the channel. Python's other dependencies serve TLS, SQLite, Tk and the like.
PINNED = {
    "linux-aarch64/libffi-3.7.0-hdaad0be_1.conda": Package(
        "libffi", "3.7.0", "MIT", "b1879d78b622c5f4817fd6d77fe7ae3ab7b501542e3c2f4ac77198c54c62c189"
    ),
    "linux-aarch64/libgcc-16.2.0-h205dda4_7.conda": Package(
        "libgcc",
        "16.2.0",
        "GPL-3.0-only WITH GCC-exception-3.1",
        "eae7a3449d5a3b5351c5427137c076cc3fc826645c7bfc42dc10772b783826f1",
    ),
    "linux-aarch64/libzlib-1.3.2-hdc9db2a_3.conda": Package(
        "libzlib", "1.3.2", "Zlib", "76efa6cc9d7e6f5ee3bbca0939f64054af2bdfb3c3632531f8e633cf6c2ea41e"
    ),
    "linux-aarch64/msgpack-python-1.1.2-py313he6111f0_1.conda": Package(
        "msgpack-python", "1.1.2", "Apache-2.0", "bb8be63d71f7a060dd69acaade9cc8141302df52a65a538ad3e2ee61d772b3e6"
    ),
    "linux-aarch64/psutil-7.2.2-py313he745173_3.conda": Package(
        "psutil", "7.2.2", "BSD-3-Clause", "ce8eafbb07b779caa64e0932252a4bbc91e309c1bb55bc7265f6e2deb2f460b0"
    ),
    "linux-aarch64/python-3.13.15-hd0fdf85_103_cp313.conda": Package(
        "python", "3.13.15", "Python-2.0", "26e18ba9ffeb63df902ef5bad7307835f3a729b9a490a38586f9adcbc3207c01"
    ),
    "noarch/sysroot_linux-aarch64-2.34-h96c1060_3.conda": Package(
        "sysroot_linux-aarch64",
        "2.34",
        "LGPL-2.0-or-later AND LGPL-2.0-or-later WITH exceptions AND GPL-2.0-or-later",
        "5a7bd6d0e34aa517aef68f902659f65090c7a022cb194114cca858efa6faacd0",
    ),
}
