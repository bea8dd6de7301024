site_name: meleye
use_directory_urls: false  # so that the built pages open from a folder too
exclude_docs: "*.py"
theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from another site
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            merge_init_into_class: true
            filters: ["!^_", "^__call__$"]
            docstring_options: {warnings: false}
nav:
  - index.md
  - Pictures:
      - detecting.md
      - landmarks.md
      - measurements.md
      - faces.md
  - Recordings:
      - video.md
      - analysis.md
  - Iris recognition:
      - iris.md
      - iris_matching.md
  - Your own model:
      - training.md
      - formats.md
      - evaluation.md
      - keras.md
      - deployment.md
  - The weights:
      - results.md
      - benchmarks.md
      - model_card.md
      - open_weights.md
  - Reference:
      - zoo.md
      - papers.md
      - api.md
      - architecture.md
