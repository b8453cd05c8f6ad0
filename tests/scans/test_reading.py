import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_ohx as ohx

GREY = np.random.default_rng(0).integers(0, 256, (40, 60), dtype=np.uint8)
STACK = np.random.default_rng(1).integers(0, 256, (12, 40, 60), dtype=np.uint8)


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tif", "œil droit.TIFF"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_colour_modes_give_the_same_grey(tmp_path, name, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    data = ohx.read(tmp_path / name).data
    np.testing.assert_array_equal(data >> 8 if data.dtype == np.uint16 else data, GREY)


@pytest.mark.parametrize("inks", [[0, 1, 2], [3]], ids=["colours", "black"])
def test_a_tiff_that_was_made_for_print_gives_the_same_grey(tmp_path, inks):
    cmyk = np.zeros((*GREY.shape, 4), np.uint8)
    cmyk[..., inks] = 255 - GREY[..., None]
    tifffile.imwrite(tmp_path / "a.tif", cmyk, photometric="separated")
    np.testing.assert_array_equal(ohx.read(tmp_path / "a.tif").data, GREY)


def test_jpeg_is_turned_as_its_exif_says(tmp_path, b_scan):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(b_scan[::-1, ::-1]).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert np.abs(ohx.read(tmp_path / "a.jpg").data - b_scan.astype(int)).mean() < 2


def test_sixteen_bits_and_floats_keep_their_values(tmp_path):
    deep = GREY.astype(np.uint16) * 201
    Image.fromarray(deep).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "a.tif", deep / 7)
    np.testing.assert_array_equal(ohx.read(tmp_path / "a.png").data, deep)
    np.testing.assert_array_equal(ohx.read(tmp_path / "a.tif").data, deep / 7)


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"ome": True}, {"compression": "lzw"}, {"bigtiff": True}]
)
def test_tiff_stacks(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **options)
    np.testing.assert_array_equal(ohx.read(tmp_path / "a.tif").data, STACK)


def test_three_planes_are_slices_unless_they_are_one_picture(tmp_path):
    for name, planes in (("slices.tif", STACK[:3]), ("colours.tif", np.array([GREY] * 3))):
        tifffile.imwrite(tmp_path / name, planes, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(ohx.read(tmp_path / "slices.tif").data, STACK[:3])
    np.testing.assert_array_equal(ohx.read(tmp_path / "colours.tif").data, GREY)


def test_a_stack_written_page_by_page(tmp_path):
    for image in STACK:
        tifffile.imwrite(tmp_path / "a.tif", image, append=True)
    np.testing.assert_array_equal(ohx.read(tmp_path / "a.tif").data, STACK)


def test_several_series_need_a_choice(tmp_path):
    for image in (STACK, GREY.T):
        tifffile.imwrite(tmp_path / "a.tif", image, append=True)
    with pytest.raises(ohx.OhxError, match="2 series"):
        ohx.read(tmp_path / "a.tif")
    np.testing.assert_array_equal(ohx.read(tmp_path / "a.tif", series=1).data, GREY.T)
    with pytest.raises(ohx.OhxError, match="no series 2"):
        ohx.read(tmp_path / "a.tif", series=2)


def test_dots_per_inch_are_no_spacing(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.tif", dpi=(96, 96))
    assert ohx.read(tmp_path / "a.tif").spacing is None
    spacing = ohx.Spacing(axial_um=4, lateral_um=8)
    scan = ohx.read(tmp_path / "a.tif", spacing=spacing)
    assert (scan.spacing, scan.spacing_source) == (spacing, "entered")


@pytest.fixture
def folder(tmp_path):
    for number, image in enumerate(STACK, 1):
        Image.fromarray(image).save(tmp_path / f"{'Bb'[number % 2]}scan {number}.png")
    for litter in ("Thumbs.db", "._Bscan 2.png", "notes.txt"):
        (tmp_path / litter).write_text("not a slice")
    return tmp_path


def test_a_folder_is_read_whole_and_in_natural_order(folder):
    scan = ohx.read(folder)
    np.testing.assert_array_equal(scan.data, STACK)
    assert scan.notes == ()


def test_a_missing_slice_is_noted(folder):
    (folder / "Bscan 4.png").unlink()
    assert "after slice 2" in ohx.read(folder).notes[0]


def test_a_bad_slice_is_named_and_never_skipped(folder):
    Image.fromarray(GREY.T).save(folder / "Bscan 4.png")
    with pytest.raises(ohx.OhxError, match=r"differ in size.*Bscan 4"):
        ohx.read(folder)
    (folder / "Bscan 4.png").write_bytes(b"")
    with pytest.raises(ohx.OhxError, match=r"Bscan 4\.png is empty"):
        ohx.read(folder)


@pytest.mark.parametrize("kind", ["png", "jpg", "bmp", "tif", "imagej", "pages"])
def test_a_cut_off_file_is_refused_or_read_whole(tmp_path, kind):
    path = tmp_path / f"a.{kind if len(kind) == 3 else 'tif'}"
    if kind in ("tif", "imagej"):
        tifffile.imwrite(path, STACK, imagej=kind == "imagej")
    else:
        more = (
            {"save_all": True, "append_images": list(map(Image.fromarray, STACK))}
            if kind == "pages"
            else {}
        )
        Image.fromarray(GREY).save(path, **more)
    whole, content, refused = ohx.read(path).data, path.read_bytes(), 0
    for length in np.linspace(0, len(content) - 1, 60).astype(int):
        path.write_bytes(content[:length])
        try:
            np.testing.assert_array_equal(ohx.read(path).data, whole)
        except ohx.OhxError as error:
            refused += path.name in str(error)
    assert refused > 55


@pytest.mark.parametrize("side", [7000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ohx.OhxError, match="past the limit"):
        ohx.read(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["cirrus_rgba_lzw.tiff", "cirrus_rgba_plain.tiff"])
def test_real_cirrus_exports(real_data, name):
    scan = ohx.read(real_data / "formats" / name)
    assert (scan.data.shape, scan.spacing) == ((500, 750), None)
    assert ohx.segment(scan).measurements.hole_present


def test_a_folders_slices_keep_their_colour_and_their_depth(folder):
    deep = STACK[3].astype(np.uint16) * 201
    Image.fromarray(deep).save(folder / "Bscan 4.png")
    assert ohx.read(folder).colour is None
    np.testing.assert_array_equal(ohx.read(folder).data[3], deep)
    coloured = np.dstack(STACK[:3])
    Image.fromarray(coloured).save(folder / "Bscan 4.png")
    np.testing.assert_array_equal(ohx.read(folder).colour[3], coloured)
