"""The two papers that the method comes from."""

SMSMA = (
    "Kawaguchi A, Yamashita F (2017). Supervised multiblock sparse multivariable analysis with application to "
    "multimodal brain imaging genetics. Biostatistics 18:651–665."
)
RBF_SPLS = (
    "Yoshida H, Kawaguchi A, Tsuruya K (2013). Radial basis function-sparse partial least squares for application to "
    "brain imaging data. Computational and Mathematical Methods in Medicine 2013:591032."
)
COMBAT = (
    "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in microarray expression data using empirical "
    "Bayes methods. Biostatistics 8:118–127."
)
CEREBRA = "Default region names: Manera AL and others (2020). CerebrA. Scientific Data 7:237."
