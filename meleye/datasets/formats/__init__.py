"""Label formats, one to a file. What they share is in `common`.

A reader has `recognises(file)`, which is quick and lenient so that a damaged file gets an error and is not passed
over, and `read(*files)`. A writer has `write(images, folder)`, for records whose pictures are in `folder/images`.
"""
