# The peers that ratios.py times. The Python version is that of ../environment.yml, so that this
# interpreter can import the module that `make python` builds.
channels: [conda-forge]
dependencies:
  - python =3.11
  - scikit-learn
  - statsmodels
  - glum
  - polars
  - pyarrow
  - r-base
  - r-fixest
  - r-data.table
  - r-survey
  - r-glmnet
  - numpyro
  - r-logistf
