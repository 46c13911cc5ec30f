"""How ihLDA is sampled. `inference/README.md` derives the sampler."""
