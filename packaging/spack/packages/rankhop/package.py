"""From a clone of rankhop: spack repo add packaging/spack && spack install rankhop"""

from pathlib import Path

from spack.package import AutotoolsPackage, depends_on, license, variant, version


class Rankhop(AutotoolsPackage):
    """Mini-batches for graph neural networks, from a graph spread over MPI ranks."""

    git = Path(__file__).resolve().parents[4].as_uri()

    license("MIT")
    version("main", branch="main")

    variant("metis", default=True, description="Partition with METIS")
    variant("scotch", default=True, description="Partition in parallel with PT-Scotch")
    variant("blas", default=True, description="Multiply with OpenBLAS in rankhop-train")

    for tool in ("c", "autoconf", "automake", "libtool", "m4", "pkgconfig"):
        depends_on(tool, type="build")
    depends_on("mpi@3.1:")
    depends_on("hdf5@1.10.2:")
    depends_on("xxhash@0.8:")
    depends_on("zlib-api")
    depends_on("libzip")
    depends_on("iconv")
    depends_on("metis@5:", when="+metis")
    depends_on("scotch@7:+mpi~metis", when="+scotch")
    depends_on("openblas", when="+blas")
    depends_on("check", type="test")
    depends_on("jansson", type="test")

    def configure_args(self) -> list[str]:
        spec = self.spec
        return [
            f"MPICC={spec['mpi'].mpicc}",
            f"--with-hdf5={spec['hdf5'].prefix}",
            f"--with-metis={spec['metis'].prefix}" if "+metis" in spec else "--without-metis",
            f"--with-ptscotch={spec['scotch'].prefix}"
            if "+scotch" in spec
            else "--without-ptscotch",
            "--with-cblas" if "+blas" in spec else "--without-cblas",
        ]
