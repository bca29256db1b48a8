"""IR files that were saved or edited in an ordinary way, and broken ones."""

import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest


def edited(change):
    """A change of the text, from one of its elements."""

    def apply(text):
        root = ET.fromstring(text)
        change(root)
        return ET.tostring(root, encoding="unicode")

    return apply


def replaced(old, new):
    def apply(text):
        changed, count = re.subn(old, new, text, flags=re.DOTALL)
        assert count > 0
        return changed

    return apply


def layer(root, name):
    return root.find(f"layers/layer[@name='{name}']")


def edge_into(root, name):
    return root.find(f"edges/edge[@to-layer='{layer(root, name).get('id')}'][@to-port='0']")


def reverse_all(root):
    """But for what is ordered: extents, a layer's ports, and the model's inputs and outputs."""
    for element in root.iter():
        element.attrib = dict(reversed(element.attrib.items()))
        if element.tag not in ("port", "input", "output"):
            ends = [child for child in element if child.get("type") in ("Parameter", "Result")]
            element[:] = [child for child in element[::-1] if child not in ends] + ends


def close_a_cycle(root):
    edge_into(root, "minus").attrib |= {
        "from-layer": layer(root, "scaled").get("id"),
        "from-port": "2",
    }


def write(embercl, sample, text, name="model.xml", weights="model.bin"):
    embercl.save(sample.weights, weights)
    return embercl.save(text if isinstance(text, bytes) else text.encode(), name)


VARIATIONS = {
    "as written": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": replaced("\n", "\r\n"),
    "one line": replaced(r">\s+<", "><"),
    "no declaration": replaced(r"<\?xml.*?\?>", "\n"),
    "single quotes": replaced('"', "'"),
    "comments": replaced(r"(<layer |<edge |<dim>|<net )", r"<!-- <layer> -->\1"),
    "another order": edited(reverse_all),
    "spaces in lists": replaced(r'shape="([^"]*?), ?', r'shape=" \1 ,  '),
    "spaces in extents": replaced(r"<dim>(.*?)</dim>", r"<dim>\n \1 </dim>"),
    "half-open bounds": replaced(r"1\.\.8", "..8"),
    "open rank": replaced(r"1\.\.8,2,6", "..."),
    "stale ports": replaced("<dim>-1</dim>", "<dim>1</dim>"),
    "version 10": replaced('version="11"', 'version="10"'),
}


@pytest.mark.parametrize("variation", VARIATIONS)
def test_an_ordinary_variation_reads_the_same(embercl, sample, variation):
    path = write(embercl, sample, VARIATIONS[variation](sample.text))
    assert sample.matches(embercl.run(path, **sample.inputs))


@pytest.mark.parametrize(
    ("name", "weights"),
    [("M.XML", "M.BIN"), ("M.XML", "M.bin"), ("модель 1/模型.v2.xml", "модель 1/模型.v2.bin")],
)
def test_the_weights_are_found_beside_any_name(embercl, sample, name, weights):
    path = write(embercl, sample, sample.text, name, weights)
    assert sample.matches(embercl.run(path, **sample.inputs))


def test_ports_have_the_names_of_their_tensors(embercl, sample):
    text = sample.text.replace('names="a"', r'names="17,größe\,高"').replace('names="b"', "")
    report = embercl.json("inspect", write(embercl, sample, text))
    assert [port["name"] for port in report["inputs"]] == ["größe,高", "b"]
    assert [port["name"] for port in report["outputs"]] == ["difference", "product"]
    assert report["inputs"][0]["shape"] == [-1, 2, 6]


def test_a_fixed_extent_is_checked(embercl, sample):
    flags = embercl.input_flags({**sample.inputs, "b": np.zeros((3, 2, 5), np.float32)})
    assert '"b" must have shape [?, 2, 6]' in embercl.error("run", sample.path, *flags)


FAULTS = {
    "old version": (replaced('version="11"', 'version="7"'), "IR version 7", "ovc"),
    "newer version": (replaced('version="11"', 'version="12"'), "IR version 12"),
    "cut short": (lambda text: text[: len(text) // 2], "cut short", "at line"),
    "other XML": (lambda text: "<annotation/>", "not OpenVINO IR", "<annotation>"),
    "no layers": (lambda text: '<net version="11"/>', "no Result"),
    "dangling edge": (
        edited(lambda root: edge_into(root, "minus").set("from-layer", "99")),
        "missing layer 99",
        'Subtract layer "minus"',
    ),
    "missing port": (
        edited(lambda root: edge_into(root, "minus").set("to-port", "7")),
        'to-port="7"',
        '"minus"',
    ),
    "missing edge": (
        edited(lambda root: root.find("edges").remove(edge_into(root, "minus"))),
        'no edge leads to port 0 of the Subtract layer "minus"',
    ),
    "double edge": (
        edited(lambda root: root.find("edges").append(edge_into(root, "minus"))),
        'two edges lead to port 0 of the Subtract layer "minus"',
    ),
    "same id": (edited(lambda root: layer(root, "minus").set("id", "0")), "same id", '"minus"'),
    "cycle": (edited(close_a_cycle), "cycle", '"minus"'),
    "unknown layers": (
        replaced('type="Multiply"', 'type="Conjure"'),
        'Conjure layer "scaled"',
        'Conjure layer "times"',
        "not supported",
    ),
    "result with an output": (replaced('type="Subtract"', 'type="Result"'), '"minus"', "no output"),
    "state": (replaced('type="Subtract"', 'type="ReadValue"'), '"minus"', "variable_id"),
    "later opset": (
        edited(lambda root: layer(root, "minus").set("version", "opset99")),
        '"minus"',
        "opset99",
    ),
    "unknown mode": (replaced('"numpy"', '"pdpd"'), '"minus"', 'auto_broadcast="pdpd"'),
    "bad number": (replaced('offset="0"', 'offset="zero"'), "Const layer", '"offset" holds "zero"'),
    "negative offset": (replaced('offset="0"', 'offset="-8"'), "Const layer", "offset is -8"),
    "wrong size": (replaced('size="24"', 'size="20"'), "Const layer", "need 24 bytes"),
    "unknown type": (
        replaced('element_type="f16"', 'element_type="f8e4m3"'),
        "Const layer",
        "f8e4m3",
    ),
    "huge input": (replaced(r"1\.\.8,2,6", "9999999,9999999"), '"a"', "past the limit"),
    "overflow": (replaced('shape="2, 6"', f'shape="{2**62}, 6"'), "Const layer"),
    "many axes": (replaced(r"1\.\.8,2,6", "1," * 40 + "1"), '"a"', "32 dimensions"),
    "deep nesting": (
        replaced("<edges>", "<a>" * 500_000 + "</a>" * 500_000 + "<edges>"),
        "192 levels",
    ),
    "many tags": (lambda text: text + "<a/>" * 4_000_000, "4000000 XML tags"),
    "large file": (lambda text: text + " " * (64 << 20), "67108864 bytes of XML"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_file_and_layer(embercl, sample, fault):
    change, *phrases = FAULTS[fault]
    embercl.save(sample.weights, "model.bin")
    message = embercl.refusal(change(sample.text).encode(), "model.xml")
    for phrase in phrases:
        assert phrase in message


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"\0" * 10, "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_bad_weights_are_named(embercl, sample, weights, cause):
    if weights is not None:
        embercl.save(weights, "model.bin")
    message = embercl.refusal(sample.text.encode(), "model.xml")
    assert all(phrase in message for phrase in ("model.bin", "Const layer", cause))


def test_entities_are_not_expanded(embercl, sample):
    doctype = '<!DOCTYPE net [<!ENTITY e "expanded">]><net '
    text = sample.text.replace("<net ", doctype).replace('names="a"', 'names="&e;"')
    assert embercl.json("inspect", write(embercl, sample, text))["inputs"][0]["name"] == "&e;"
