"""What the libraries that pipelines use do to data, modelled on symbolic values."""
