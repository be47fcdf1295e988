"""Remake the README's pictures in docs/images/ from the demo: python benchmarks/readme_images.py"""

import io
import tempfile
from pathlib import Path

from browsing import open_review_page, wait_for_image
from PIL import Image

from crackline.cli.demo import demo

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH_PX = 1600


def save_picture(picture, name):
    with Image.open(picture) as image:
        image.thumbnail((WIDTH_PX, WIDTH_PX), Image.Resampling.LANCZOS)
        image.convert("RGB").save(IMAGES / name, quality=86, subsampling=0, optimize=True)


if __name__ == "__main__":
    IMAGES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "crackline-demo"
        demo(out=out)
        save_picture(next((out / "overlays").glob("*.jpg")), "overlay.jpg")
        with open_review_page(out, WIDTH_PX, 840) as (page, address):
            page.goto(address)
            wait_for_image(page)
            for key in "ja0":  # accept the widest crack, which selects the next; then the whole photo
                page.keyboard.press(key)
            page.get_by_text("All changes saved").wait_for()
            page.locator("#chart svg").hover()
            page.wait_for_timeout(1500)
            save_picture(io.BytesIO(page.screenshot()), "review.jpg")
