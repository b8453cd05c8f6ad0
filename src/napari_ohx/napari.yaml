name: napari-ohx
display_name: OHX macular holes
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: napari-ohx.segment
      title: Segment a macular hole
      python_name: napari_ohx.widgets.segment_dock:SegmentDock
    - id: napari-ohx.explain
      title: Explain a hole or cysts
      python_name: napari_ohx.widgets.explain_dock:ExplainDock
    - id: napari-ohx.predict
      title: Predict vision after surgery
      python_name: napari_ohx.widgets.predict_dock:PredictDock
    - id: napari-ohx.synthetic_sample
      title: Open a synthetic macular hole
      python_name: napari_ohx.widgets.samples:synthetic_sample
  widgets:
    - command: napari-ohx.segment
      display_name: Segment
    - command: napari-ohx.explain
      display_name: Explain
    - command: napari-ohx.predict
      display_name: Predict
  sample_data:
    - command: napari-ohx.synthetic_sample
      key: synthetic
      display_name: Synthetic macular hole
  menus:
    napari/layers/segment:
      - command: napari-ohx.segment
    napari/layers/visualize:
      - command: napari-ohx.explain
    napari/layers/classify:
      - command: napari-ohx.predict
