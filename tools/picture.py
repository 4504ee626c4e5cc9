"""Usage: picture.py REPAIR.html PICTURE.svg

Sets the first two plots of a repair's report, before and after, side by side. They stand on a white
card, which reads on a light page and on a dark one.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree

MARGIN = 12


def card(plots: list[ElementTree.Element]) -> ElementTree.Element:
    width = sum(int(plot.attrib["width"]) for plot in plots) + 2 * MARGIN
    height = max(int(plot.attrib["height"]) for plot in plots) + 2 * MARGIN
    size = {"width": str(width), "height": str(height)}
    picture = ElementTree.Element(
        "svg", size, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}"
    )
    ElementTree.SubElement(picture, "rect", size, rx="8", fill="#fff")
    left = MARGIN
    for plot in plots:
        plot.attrib |= {"x": str(left), "y": str(MARGIN)}
        picture.append(plot)
        left += int(plot.attrib["width"])
    return picture


def main(report: str, output: str) -> None:
    plots = ElementTree.parse(report).findall(".//figure/svg")[:2]
    Path(output).write_bytes(ElementTree.tostring(card(plots), encoding="utf-8") + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
