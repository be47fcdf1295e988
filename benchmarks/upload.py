"""Time from choosing photos on the review page until all of their cracks are found, in Chromium.

python benchmarks/upload.py PHOTOS
"""

import tempfile
import time
from pathlib import Path

import cyclopts
from browsing import open_review_page, wait_for_image
from detect import write_distinct_photos


def measure_upload(photos: Path, *, count: int = 12) -> None:
    """Upload `count` photos, made from a directory of JPEGs, to an empty survey."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        paths = [
            path.rename(root / f"{index:02}.jpg")
            for index, path in enumerate(write_distinct_photos(photos, root / "photos", count))
        ]
        with open_review_page(root / "out") as (page, url):
            page.goto(url)
            time.sleep(3)  # for the browser to finish starting
            start_s = time.perf_counter()
            page.set_input_files("#photo-chooser", paths)
            page.locator("#job", has_text="Finding cracks").wait_for()
            print(f"{len(paths)} photos uploaded after {time.perf_counter() - start_s:.1f} s")
            wait_for_image(page)
            print(f"First result after {time.perf_counter() - start_s:.1f} s")
            page.locator("#job").wait_for(state="hidden")
            print(f"Detected and mapped after {time.perf_counter() - start_s:.1f} s")


if __name__ == "__main__":
    cyclopts.run(measure_upload)
