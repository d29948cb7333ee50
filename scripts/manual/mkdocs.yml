site_name: bktensor
docs_dir: ../../docs
site_dir: ../../build/site
# So that the site can be read from its folder, with no server.
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [hooks.py]
extra_css: [style.css]
theme:
  name: material
  font: false
  features: [navigation.tabs, navigation.prune, navigation.footer, content.code.copy, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

plugins:
  - search: {separator: '[\s\-.:,()<>]+'}
  - mkdocstrings:
      handlers:
        python:
          paths: [../../build/python]
          options:
            allow_inspection: false
            docstring_style: null
            extensions: [nanobind_stubs.py]
            filters: ["!^_", "^__call__$"]
            heading_level: 1
            line_length: 88
            merge_init_into_class: true
            overloads_only: true
            separate_signature: true
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# hooks.py adds index.md, which is the README, the examples' source and the reference's pages.
nav:
  - Start:
      - Overview: index.md
      - Install: install.md
      - A first program: first-program.md
      - Tutorial: tutorial.md
      - From NumPy, JAX or Eigen: coming-from.md
  - Guides:
      - ops.md
      - vocabulary.md
      - compile.md
      - control-flow.md
      - differentiation.md
      - linalg.md
      - signal.md
      - distributions.md
      - files.md
      - models.md
      - python.md
      - c-interface.md
      - cpu.md
      - cuda.md
      - distributed.md
      - performance.md
  - Jobs:
      - program.md
      - radar-imaging.md
      - radar-detection.md
      - mixed-models.md
      - glmm.md
      - scattering.md
      - foscat.md
  - Gallery:
      - gallery.md
  - Reference:
      - reference.md
  - Inside:
      - architecture.md
      - internals.md
      - backends.md
      - development.md
