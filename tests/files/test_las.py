"""A labelled LAS file keeps what its input held, and a new one meets the specification."""

import struct

import laspy
import numpy as np
import pytest
from laspy.vlrs.vlrlist import VLRList

from consensac.io.reading import read_table
from consensac.io.table import Table
from consensac.io.writing import write_table

LABELS = {"label": np.array([2, 0, 1], np.int32)}
PACKETS = b"the samples of each pulse"

both_suffixes = pytest.mark.parametrize("suffix", [".las", ".laz"])


def cloud(version="1.4", point_format=6):
    las = laspy.create(point_format=point_format, file_version=version)
    las.x, las.y, las.z = np.arange(9.0).reshape(3, 3)
    return las


def labelled(source, suffix):
    write_table(output := source.with_name(f"labelled{suffix}"), read_table(source), LABELS)
    assert laspy.read(output).label.tolist() == [2, 0, 1] and laspy.read(output).x[2] == 2
    return output


def descriptor(name, data_type, options=0, no_data=0, least=0, greatest=0, scale=0):
    """One extra dimension's description, laid out as the specification says."""
    return struct.pack("<2xBB32s4xq16xq16xq16xd16x24x32x", data_type, options, name, no_data, least, greatest, scale)


@both_suffixes
def test_a_copc_file_becomes_plain_las(suffix, tmp_path):
    las = cloud()
    las.vlrs.extend([laspy.VLR("copc", 1, record_data=bytes(160)), laspy.VLR("mine", 1, record_data=b"datum")])
    las.evlrs = VLRList([laspy.VLR("copc", 1000, record_data=bytes(32)), laspy.VLR("mine", 2, record_data=b"more")])
    las.write(tmp_path / "a.copc.laz")
    written = laspy.read(labelled(tmp_path / "a.copc.laz", suffix))
    assert [record.user_id for record in [*written.vlrs, *written.evlrs]] == ["mine", "LASF_Spec", "mine"]


@both_suffixes
@pytest.mark.parametrize("records", [1, 2])
def test_extra_dimensions_keep_their_descriptions(records, suffix, tmp_path):
    described = [descriptor(b"depth", 4, 0b1111, -9999, -5, 70, 0.5), descriptor(b"confidence", 1)]
    las = cloud()
    las.add_extra_dims([laspy.ExtraBytesParams("a", "i2"), laspy.ExtraBytesParams("b", "u1")])
    las.a, las.b = [70, -9999, -5], [7, 8, 9]
    las.vlrs[:] = [
        laspy.VLR("LASF_Spec", 4, record_data=part) for part in (described if records == 2 else [b"".join(described)])
    ]
    las.write(tmp_path / "a.las")
    assert read_table(tmp_path / "a.las").numbers(["depth", "confidence"])[0].tolist() == [35, 7]
    output = labelled(tmp_path / "a.las", suffix)
    assert b"".join([*described, descriptor(b"label", 6)]) in output.read_bytes()
    assert laspy.read(output).points.array[["depth", "confidence"]].tolist() == [(70, 7), (-9999, 8), (-5, 9)]


@pytest.mark.parametrize("count", [1, 3, 5, 8, 24])
def test_extra_bytes_that_nothing_describes_are_kept(count, tmp_path):
    las, values = cloud(), np.arange(3 * count, dtype=np.uint8).reshape(3, count)
    las.add_extra_dims([laspy.ExtraBytesParams(f"byte{index}", "u1") for index in range(count)])
    for index in range(count):
        las[f"byte{index}"] = values[:, index]
    las.vlrs.clear()
    las.write(tmp_path / "a.las")
    written = laspy.read(labelled(tmp_path / "a.las", ".las")).points.array
    np.testing.assert_array_equal(written.view(np.uint8).reshape(3, -1)[:, 30:-4], values)


def with_waveforms(version, path, packets=PACKETS):
    las = cloud(version, 4)
    las.header.global_encoding.waveform_data_packets_internal = True
    if version == "1.4":
        las.evlrs = VLRList([laspy.VLR("mine", 1, record_data=b"first"), laspy.VLR("LASF_Spec", 65535, "", packets)])
    las.write(path)
    content = bytearray(path.read_bytes())
    if version == "1.3" and packets:
        content += struct.pack("<2x16sHQ32x", b"LASF_Spec", 65535, len(packets)) + packets
    struct.pack_into("<Q", content, 227, len(content) - (60 + len(packets) if packets else 0))
    path.write_bytes(content)
    return path


@both_suffixes
@pytest.mark.parametrize("version", ["1.3", "1.4"])
def test_the_header_points_at_the_waveforms(version, suffix, tmp_path):
    output = labelled(with_waveforms(version, tmp_path / "a.las"), suffix)
    header = laspy.read(output).header
    assert header.global_encoding.waveform_data_packets_internal
    assert output.read_bytes()[header.start_of_waveform_data_packet_record + 60 :].startswith(PACKETS)


def test_waveforms_that_the_input_had_lost_are_not_claimed(tmp_path):
    header = laspy.read(labelled(with_waveforms("1.3", tmp_path / "a.las", b""), ".las")).header
    assert not header.global_encoding.waveform_data_packets_internal
    assert header.start_of_waveform_data_packet_record == 0


def test_waveforms_in_a_file_of_their_own_are_mentioned(tmp_path):
    las = cloud("1.3", 4)
    las.header.global_encoding.waveform_data_packets_external = True
    las.write(tmp_path / "a.las")
    with pytest.warns(UserWarning, match=r"\.wdp file"):
        labelled(tmp_path / "a.las", ".las")


def test_version_1_0_and_accents_in_the_header(tmp_path):
    cloud("1.1", 1).write(tmp_path / "a.las")
    content = bytearray((tmp_path / "a.las").read_bytes())
    content[25:32] = b"\0Lev\xe9e\0"
    (tmp_path / "a.las").write_bytes(content)
    assert labelled(tmp_path / "a.las", ".las").read_bytes()[24:32] == b"\1\1Lev\xe9e\0"


@pytest.mark.parametrize(
    ("given", "numbers", "of"),
    [
        ({}, [1, 1, 1], [1, 1, 1]),
        ({"return_number": [1, 2, 1]}, [1, 2, 1], [1, 2, 1]),
        ({"return_number": [1, 2, 1], "number_of_returns": [3, 3, 1]}, [1, 2, 1], [3, 3, 1]),
    ],
)
def test_a_new_file_meets_the_specification(given, numbers, of, tmp_path):
    columns = {name: np.array(values) for name, values in (dict.fromkeys("xyz", (1, 2, 3)) | given).items()}
    write_table(tmp_path / "a.las", Table.of_columns("points", columns))
    las = laspy.read(tmp_path / "a.las")
    assert (list(las.return_number), list(las.number_of_returns)) == (numbers, of)
    assert las.header.number_of_points_by_return.sum() == 3
    assert las.header.global_encoding.wkt and las.header.global_encoding.synthetic_return_numbers == (not given)
