"""Each call in the manual's table of data sets, on a small copy of its download."""

import io
import pickle
import re
import tarfile
import zipfile

import numpy as np
import pytest
from conftest import REPOSITORY, png

import feedline


def tar_of(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def zip_of(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def photos(folder, first, second):
    """Of the levels 1 and 2."""
    return {f"{folder}{first}": png(1), f"{folder}{second}": png(2)}


VAL_1 = "ILSVRC2012_val_00000001"
VAL_2 = "ILSVRC2012_val_00000002"
GULL = "060.Glaucous_winged_Gull/Gull_0012_44264.jpg"
WREN = "196.House_Wren/Wren_0001_187102.jpg"
FRONT_1, FRONT_2 = (
    f"CheXpert-v1.0-small/train/patient0000{n}/study1/view1_frontal.jpg" for n in (1, 2)
)

# The files, and the labels of the photos of the levels 1 and 2.
DOWNLOADS = {
    "ImageNet, training": (
        {
            "ILSVRC2012_img_train.tar": tar_of(
                {
                    "n01443537.tar": tar_of({"n01443537_16.JPEG": png(2)}),
                    "n01440764.tar": tar_of({"n01440764_18.JPEG": png(1)}),
                }
            )
        },
        [0, 1],
    ),
    "ImageNet, validation with Caffe's list": (
        {
            "ILSVRC2012_img_val.tar": tar_of(
                photos("", f"{VAL_1}.JPEG", f"{VAL_2}.JPEG")
            ),
            "val.txt": f"{VAL_1}.JPEG 65\n{VAL_2}.JPEG 970\n",
        },
        [65, 970],
    ),
    "ImageNet, validation from Kaggle": (
        photos("ILSVRC/Data/CLS-LOC/val/", f"{VAL_1}.JPEG", f"{VAL_2}.JPEG")
        | {
            "LOC_val_solution.csv": (
                "ImageId,PredictionString\n"
                f"{VAL_1},n03995372 85 1 499 272 \n"
                f"{VAL_2},n01440764 1 0 49 32 n01440764 5 5 9 9 \n"
            ),
        },
        [1, 0],
    ),
    "ImageNetV2": (
        photos(
            "imagenetv2-matched-frequency-format-val/",
            "10/58fbc3.jpeg",
            "2/e9a6c1.jpeg",
        ),
        [10, 2],
    ),
    "Tiny ImageNet, training": (
        {
            "tiny-imagenet-200.zip": zip_of(
                photos(
                    "tiny-imagenet-200/train/",
                    "n01/images/n01_0.JPEG",
                    "n02/images/n02_0.JPEG",
                )
                | {
                    "tiny-imagenet-200/train/n01/n01_boxes.txt": "",
                    "tiny-imagenet-200/val/images/val_0.JPEG": png(9),
                }
            )
        },
        [0, 1],
    ),
    "Tiny ImageNet, validation": (
        photos("tiny-imagenet-200/val/images/", "val_0.JPEG", "val_1.JPEG")
        | {
            "tiny-imagenet-200/val/val_annotations.txt": (
                "val_0.JPEG\tn02\t0\t32\t44\t62\nval_1.JPEG\tn01\t5\t5\t7\t9\n"
            ),
        },
        [1, 0],
    ),
    "Places365": (
        {
            "train_256_places365standard.tar": tar_of(
                photos(
                    "data_256/a/",
                    "airfield/00000001.jpg",
                    "apartment_building/outdoor/00000001.jpg",
                )
            ),
            "places365_train_standard.txt": (
                "/a/airfield/00000001.jpg 0\n"
                "/a/apartment_building/outdoor/00000001.jpg 8"
            ),
        },
        [0, 8],
    ),
    "CUB-200-2011": (
        photos("CUB_200_2011/images/", WREN, GULL)
        | {"CUB_200_2011/images.txt": f"1 {WREN}\n2 {GULL}\n"},
        [1, 0],
    ),
    "Food-101": (
        photos("food-101/images/", "waffles/1005649.jpg", "apple_pie/1014775.jpg")
        | {"food-101/meta/train.txt": "waffles/1005649\napple_pie/1014775\n"},
        [1, 0],
    ),
    "Oxford-IIIT Pet": (
        photos("images/", "Abyssinian_100.jpg", "yorkshire_terrier_10.jpg")
        | {
            "images/Abyssinian_100.mat": "MATLAB 5.0",
            "annotations/trainval.txt": (
                "Abyssinian_100 1 1 1\nyorkshire_terrier_10 37 2 25\n"
            ),
        },
        [0, 36],
    ),
    "FGVC-Aircraft": (
        photos("data/images/", "1025794.jpg", "0034309.jpg")
        | {
            "data/images_variant_train.txt": "1025794 707-320\n0034309 Global Express\n"
        },
        [0, 1],
    ),
    "CelebA": (
        {
            "img_align_celeba.zip": zip_of(
                photos("img_align_celeba/", "000001.jpg", "000002.jpg")
            ),
            "list_attr_celeba.txt": "2\r\n5_o_Clock_Shadow Smiling Young \r\n"
            "000001.jpg -1  1 -1\r\n000002.jpg  1 -1  1\r\n",
        },
        [1, 0],
    ),
    "CheXpert": (
        photos("", FRONT_1, FRONT_2)
        | {
            "CheXpert-v1.0-small/train.csv": (
                f"Path,Sex,Edema,Fracture\n{FRONT_1},Male,1.0,\n{FRONT_2},Male,,-1.0\n"
            ),
        },
        [[1, 0], [0, -1]],
    ),
    "GTSRB from Kaggle, training": (
        photos("Train/", "14/00014_00000_00000.png", "3/00003_00000_00000.png"),
        [14, 3],
    ),
    "GTSRB from Kaggle, test": (
        photos("Test/", "00000.png", "00001.png")
        | {
            "Test.csv": (
                "Width,Height,ClassId,Path\n"
                "53,54,14,Test/00000.png\n"
                "42,45,3,Test/00001.png\n"
            ),
        },
        [14, 3],
    ),
    "Kaggle's Dogs vs. Cats": (
        {"train.zip": zip_of(photos("train/", "cat.10.jpg", "dog.0.jpg"))},
        [0, 1],
    ),
    "Kaggle's Dog Breed Identification": (
        photos("train/", "000bec18.jpg", "001513df.jpg")
        | {"labels.csv": "id,breed\n000bec18,pug\n001513df,dingo\n"},
        [1, 0],
    ),
    "Microsoft's Cats and Dogs": (
        {
            "kagglecatsanddogs_5340.zip": zip_of(
                photos("PetImages/", "Cat/0.jpg", "Dog/0.jpg") | {"readme[1].txt": ""}
            )
        },
        [0, 1],
    ),
    "Hugging Face's `imagefolder`": (
        photos("train/", "a.png", "b.png")
        | {
            "train/metadata.jsonl": (
                '{"file_name": "a.png", "label": "dog"}\n'
                '{"file_name": "b.png", "label": "cat"}\n'
            ),
        },
        [1, 0],
    ),
}
CALLS = dict(
    re.findall(
        r"^\| (.+) \| `(.+)` \|$",
        (REPOSITORY / "docs/datasets.md").read_text(),
        re.MULTILINE,
    )
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted(CALLS.keys() | DOWNLOADS.keys()))
def test_one_call_opens_a_download(name, tmp_path, monkeypatch):
    files, labels = DOWNLOADS[name]
    for path, data in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(data.encode() if isinstance(data, str) else data)
    monkeypatch.chdir(tmp_path)
    opened = eval(
        CALLS[name],
        {"ImageFolder": feedline.ImageFolder, "Manifest": feedline.Manifest},
    )
    for samples in (opened, pickle.loads(pickle.dumps(opened))):
        found = [
            (sample.image[0, 0, 0], np.asarray(sample.label).tolist())
            for sample in samples.decode()
        ]
        assert found == list(zip([1, 2], labels, strict=True))
