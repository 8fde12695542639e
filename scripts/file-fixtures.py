"""Writes test/files/data with NumPy, netCDF4, h5py, GDAL and Pillow, and records what they read back from each file.

    micromamba create -p DIR -c conda-forge numpy netcdf4 h5py gdal pillow
    micromamba run -p DIR python scripts/file-fixtures.py
"""

import hashlib
import json
import os
import shutil
import struct
import zipfile
import zlib

import h5py
import netCDF4
import numpy as np
from osgeo import gdal, gdal_array, osr
from PIL import Image

gdal.UseExceptions()
gdal.SetConfigOption("GDAL_PAM_ENABLED", "NO")
shutil.rmtree("test/files/data", ignore_errors=True)
os.makedirs("test/files/data")
os.chdir("test/files/data")
random = np.random.default_rng(1)
expected = {}


def expect(text, array):
    """Records the array that stencilc must read: its shape, and the hash of its values as float64, first index fastest."""
    values = np.ma.filled(np.ma.asarray(array).astype("<f8"), np.nan)
    values = np.where(np.isnan(values), np.nan, values)
    digest = hashlib.sha256(values.tobytes("F")).hexdigest()[:16]
    expected[text] = f"[{', '.join(map(str, values.shape))}] {digest}"


def drawn(dtype, *shape):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    if dtype.kind == "f":
        return np.asarray(random.normal(0, 100, shape)).astype(dtype)
    limits = np.iinfo(dtype)
    return np.asarray(random.integers(max(limits.min + 9, -(2**52)), min(limits.max - 9, 2**52), shape)).astype(dtype)


def numpy_files():
    arrays = {"rows": drawn("f4", 5, 3, 4), "columns": np.asfortranarray(drawn(">f8", 5, 3)), "κ": drawn("f8")}
    arrays |= {"half": drawn("f2", 2, 3), "flags": drawn("?", 7), "long": drawn("i8", 2, 2), "none": drawn("f4", 0, 3)}
    np.savez("plain.npz", **arrays)
    np.savez_compressed("packed.npz", **arrays)
    for name, array in arrays.items():
        expect(f"plain.npz:{name}", array)
        expect(f"packed.npz:{name}", array)
    np.savez_compressed("one.npz", arrays["rows"])
    expect("one.npz", arrays["rows"])
    # Only the start of this array is stored, and the archive's index states its whole size.
    with zipfile.ZipFile("huge.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("zeros.npy", "w") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (32769, 32768)})
            file.write(bytes(2**20))
        archive.filelist[0].file_size += 32769 * 32768 - 2**20


def variable(file, name, dtype, dimensions, values, options={}, **attributes):
    made = file.createVariable(name, dtype, dimensions, **options)
    made.set_auto_maskandscale(False)
    made.setncatts(attributes)
    if values is not None:
        made[...] = values
    return made


def netcdf_files():
    for path, kind in [("classic.nc", "NETCDF3_CLASSIC"), ("offset.nc", "NETCDF3_64BIT_OFFSET"), ("four.nc", "NETCDF4")]:
        with netCDF4.Dataset(path, "w", format=kind) as file:
            for name, size in [("time", None), ("y", 3), ("x", 5)]:
                file.createDimension(name, size)
            grid = ("y", "x")
            holes = drawn("i2", 3, 5)
            holes[1, 2:4] = [-999, -1]
            fill = {"fill_value": -999}
            variable(file, "packed", "i2", grid, holes, fill, scale_factor=0.01, add_offset=273.15)
            variable(file, "single", "i2", grid, holes, fill, scale_factor=np.float32(0.01), add_offset=np.float32(0.3))
            variable(file, "holes", "i2", grid, holes, missing_value=np.int16([-999, -1]))
            variable(file, "unsigned", "i1", grid, holes.astype("i1"), {"fill_value": -1}, _Unsigned="true")
            variable(file, "höhe", "f4", grid, np.where(holes == -1, 1e20, holes), {"fill_value": 1e20})
            variable(file, "unwritten", "f4", grid, None)[0] = drawn("f4", 5)
            variable(file, "counts", "i4", grid, drawn("i4", 3, 5))
            variable(file, "g", "f8", (), 9.81)
            variable(file, "bytes", "i1", ("time", "y", "x"), drawn("i1", 2, 3, 5))
            variable(file, "history", "f8", ("time", "y", "x"), drawn("f8", 2, 3, 5))
            variable(file, "label", "S1", ("x",), None)
            if kind == "NETCDF4":
                deflated = {"zlib": True, "shuffle": True, "chunksizes": (2, 2), "endian": "big"}
                variable(file, "deflated", ">f4", grid, drawn("f4", 3, 5), deflated | {"fill_value": -999})[0, 1] = -999
                variable(file, "long", "i8", grid, holes, fill)
                variable(file, "x", "u2", grid, drawn("u2", 3, 5))
                variable(file.createGroup("ice"), "H", "u4", grid, drawn("u4", 3, 5))
        with netCDF4.Dataset(path) as file:
            for name in [*file.variables, *(["/ice/H"] if file.groups else [])]:
                if name != "label":
                    expect(f"{path}:{name}", file[name][...].T)

    for path, kind in [("bed-classic.nc", "NETCDF3_CLASSIC"), ("bed.nc", "NETCDF4")]:
        with netCDF4.Dataset(path, "w", format=kind) as file:
            for name, size in [("y", 3), ("x", 5), ("ends", 2)]:
                file.createDimension(name, size)
            variable(file, "x", "i4", ("x",), 1000 * np.arange(5), units="m", bounds="x_bounds")
            variable(file, "y", "f4", ("y",), [-0.5, 0, 0.5], units="µm")
            variable(file, "x_bounds", "f8", ("x", "ends"), drawn("f8", 5, 2))
            variable(file, "lat", "f8", ("y", "x"), drawn("f8", 3, 5))
            variable(file, "crs", "i4", (), 0, grid_mapping_name="polar_stereographic")
            topg = variable(file, "topg", "f4", ("y", "x"), np.arange(15).reshape(3, 5), coordinates="lat")
            expect(path, topg[...].T)

    with netCDF4.Dataset("record.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        expect("record.nc", variable(file, "only", "i2", ("time", "x"), drawn("i2", 4, 3))[...].T)
    netCDF4.Dataset("cdf5.nc", "w", format="NETCDF3_64BIT_DATA").close()


def hdf5_files():
    with h5py.File("fields.h5", "w") as file:
        for dtype in ["?", "i1", "u1", ">i2", "<u2", ">u4", "<i8", ">u8", "<f2", ">f2", ">f4", "<f8"]:
            file[f"types/{dtype.replace('<', 'little-').replace('>', 'big-').replace('?', 'bool')}"] = drawn(dtype, 2, 3)
        options = {"chunks": (2, 3, 4), "compression": "gzip", "shuffle": True, "fletcher32": True}
        file.create_dataset("a/b/chunked", data=drawn("f4", 5, 4, 7), **options)
        file["dt"] = 0.25
        file["none"] = drawn("f4", 0, 3)
        file["largest"] = np.uint16([65535, 1])
        file["link"] = h5py.SoftLink("/a/b/chunked")
        file.visititems(lambda name, it: expect(f"fields.h5:/{name}", it[...].T) if isinstance(it, h5py.Dataset) else None)
        expect("fields.h5:/link", file["link"][...].T)
        file["packed"] = np.array([2, -9, 4], ">i2")
        file["packed"].attrs.update(scale_factor=np.array(0.5, ">f8"), _FillValue=np.array([-9], ">i2"))
        expect("fields.h5:packed", [1, np.nan, 2])
        file["text"] = "words"
        file["complex"] = np.complex64([1j])
        file["odd"] = np.int64([2**53 + 1])
        file.create_dataset("lzf", data=np.zeros(100), compression="lzf")
        file.create_dataset("huge", (2**16, 2**15), "f4", chunks=(64, 64), compression="gzip")
        file.create_dataset("long", (2**28 + 1,), "f4", chunks=(64,), compression="gzip")
    with h5py.File("block.mat", "w", userblock_size=512, libver="latest") as file:
        file["A"] = drawn("f8", 2, 3)
        expect("block.mat", file["A"][...].T)


def expect_raster(text, path, is_south_up=False):
    file = gdal.Open(path)
    bands = []
    for band in map(file.GetRasterBand, range(1, file.RasterCount + 1)):
        values = band.ReadAsArray().astype("f8")
        if band.GetScale() not in (None, 1) or band.GetOffset():
            values = values * band.GetScale() + band.GetOffset()
        if not band.GetMaskFlags() & gdal.GMF_ALPHA:
            values[band.GetMaskBand().ReadAsArray() == 0] = np.nan
        bands.append((values if is_south_up else values[::-1]).T)
    expect(text, bands[0] if len(bands) == 1 else np.stack(bands, axis=2))


def raster(path, values, options="", no_data=None, transform=(1000, 10, 0, 5000, 0, -20), epsg=3413, edit=None):
    """`values` has the axes band, row and column."""
    file = gdal.GetDriverByName("MEM").CreateCopy("", gdal_array.OpenArray(values))
    if path.endswith(".tif"):
        file.SetGeoTransform(transform)
        reference = osr.SpatialReference()
        reference.ImportFromEPSG(epsg)
        file.SetSpatialRef(reference)
    for k in range(len(values) if no_data is not None else 0):
        file.GetRasterBand(k + 1).SetNoDataValue(no_data)
    if edit:
        edit(file)
    driver = "PNG" if path.endswith(".png") else "COG" if "BLOCKSIZE" in options else "GTiff"
    gdal.GetDriverByName(driver).CreateCopy(path, file, options=options.split()).Close()
    expect_raster(path, path, transform[5] > 0)


def with_hole(values, mark):
    values[:, 1, 2] = mark
    return values


def tiff_files():
    tiles = "TILED=YES BLOCKXSIZE=16 BLOCKYSIZE=16"
    raster("bed.tif", np.arange(15, dtype="f4").reshape(1, 3, 5))
    raster("south-up.tif", drawn("i4", 1, 3, 5), transform=(10, 0.5, 0, 40, 0, 0.25), epsg=4326)
    raster("point.tif", drawn("u1", 1, 3, 5), edit=lambda it: it.SetMetadataItem("AREA_OR_POINT", "Point"))
    raster("rotated.tif", drawn("u1", 1, 3, 5), transform=(0, 1, 0.5, 0, 0.5, -1))
    raster("lzw.tif", drawn("u1", 1, 120, 130) // 16, "COMPRESS=LZW BLOCKYSIZE=100")
    raster("tiles.tif", drawn("i2", 3, 19, 18), f"{tiles} COMPRESS=DEFLATE PREDICTOR=2 ENDIANNESS=BIG")
    raster("planar.tif", drawn("f4", 2, 19, 18), f"{tiles} INTERLEAVE=BAND COMPRESS=LZW PREDICTOR=3")
    raster("doubles.tif", drawn("f8", 2, 5, 4), "COMPRESS=ZSTD PREDICTOR=3 BLOCKYSIZE=2 BIGTIFF=YES")
    raster("long.tif", with_hole(drawn("i8", 1, 3, 5), -7), "COMPRESS=DEFLATE PREDICTOR=2", -7)
    raster("half.tif", drawn("f4", 1, 3, 5), "NBITS=16 COMPRESS=PACKBITS")
    raster("twelve-bits.tif", drawn("u2", 2, 3, 5) // 16, "NBITS=12")
    lowest = float(np.finfo("f4").min)
    raster("no-data.tif", with_hole(drawn("f4", 1, 3, 5), lowest), "ENDIANNESS=BIG", lowest)
    raster("infinite.tif", with_hole(drawn("f4", 1, 3, 5), -np.inf), "", -np.inf)
    sparse = np.full((1, 19, 18), np.nan, "f4")
    sparse[0, 17, 3] = 1
    raster("sparse.tif", sparse, f"{tiles} SPARSE_OK=YES COMPRESS=DEFLATE", np.nan)

    def scale(file):
        file.GetRasterBand(2).SetScale(0.1)
        file.GetRasterBand(2).SetOffset(-5)

    def mask(file):
        file.CreateMaskBand(gdal.GMF_PER_DATASET)
        file.GetRasterBand(1).GetMaskBand().WriteArray(255 * drawn("?", file.RasterYSize, file.RasterXSize))

    raster("scaled.tif", with_hole(drawn("u2", 2, 3, 5), 0), "", 0, edit=scale)
    raster("overviews.tif", drawn("u1", 1, 20, 140) // 64, "BLOCKSIZE=128 COMPRESS=DEFLATE", edit=mask)
    raster("jpeg.tif", drawn("u1", 1, 3, 5), "COMPRESS=JPEG")
    del expected["jpeg.tif"]
    huge = "TILED=YES BLOCKXSIZE=8192 BLOCKYSIZE=8192 SPARSE_OK=YES COMPRESS=DEFLATE".split()
    gdal.GetDriverByName("GTiff").Create("huge.tif", 2**15, 2**15, 2, options=huge).Close()
    first, second = (Image.fromarray(drawn("f4", 3, 5)) for _ in range(2))
    first.save("pages.tif", save_all=True, append_images=[second])
    expect_raster("pages.tif:2", "GTIFF_DIR:2:pages.tif")


def interlaced_png(path, values, depth):
    """Neither GDAL nor Pillow writes an interlaced file, so this does, and GDAL reads it."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = [row for x, y, dx, dy in passes for row in values[y::dy, x::dx]]
    packed = [np.packbits((row[:, None] >> np.arange(depth)[::-1]) & 1).tobytes() for row in rows]
    header = struct.pack(">IIBBBBB", *values.shape[::-1], depth, 0, 0, 0, 1)
    pixels = zlib.compress(b"".join(b"\0" + row for row in packed))
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b""))
    expect_raster(path, path)


def png_files():
    for name, bands in [("grey", 1), ("grey-alpha", 2), ("colour", 3), ("colour-alpha", 4)]:
        raster(f"{name}.png", drawn("u1", bands, 3, 5))
    raster("deep.png", drawn("u2", 3, 3, 5))
    raster("no-data.png", with_hole(drawn("u2", 1, 3, 5), 7), "", 7)
    for bits in [1, 4]:
        raster(f"{bits}-bit.png", drawn("u1", 1, 3, 11) % 2**bits, f"NBITS={bits}")
    for depth in [2, 16]:
        interlaced_png(f"interlaced-{depth}.png", random.integers(0, 2**depth, (9, 11)), depth)
    colours = Image.fromarray(drawn("u1", 3, 5, 3)).quantize(4)
    colours.save("palette.png")
    expect("palette.png", np.array(colours.convert("RGB"))[::-1].swapaxes(0, 1))
    colours.save("palette-alpha.png", transparency=1)
    expect("palette-alpha.png", np.array(Image.open("palette-alpha.png").convert("RGBA"))[::-1].swapaxes(0, 1))
    colours.putpalette([value for value in (9, 200, 70, 0) for _ in range(3)])
    colours.save("palette-grey.png")
    expect("palette-grey.png", np.array(colours.convert("L"))[::-1].T)


numpy_files()
netcdf_files()
hdf5_files()
tiff_files()
png_files()
with open("expected.json", "w", encoding="utf-8") as index:
    index.write(json.dumps(expected, indent=2, ensure_ascii=False) + "\n")
