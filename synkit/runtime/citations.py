"""Every publication that the reports, the manual or the code cite.

docs/references.md is written from these. A DOI is given only where it was matched to its
publication in an independent source.
"""

BENJAMINI_HOCHBERG = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B "
    "57:289-300. doi:10.1111/j.2517-6161.1995.tb02031.x"
)
BLISS = (
    "Bliss CI (1939). The toxicity of poisons applied jointly. Annals of Applied Biology "
    "26:585-615. doi:10.1111/j.1744-7348.1939.tb06990.x"
)
BOLIN_LINDGREN = (
    "Bolin D, Lindgren F (2015). Excursion and contour uncertainty regions for latent Gaussian "
    "models. Journal of the Royal Statistical Society B 77:85-106."
)
BRAIN_COUSENS = (
    "Brain P, Cousens R (1989). An equation to describe dose responses where there is stimulation "
    "of growth at low doses. Weed Research 29:93-96. doi:10.1111/j.1365-3180.1989.tb00845.x"
)
CACACE = (
    "Cacace E, et al. (2023). Systematic analysis of drug combinations against Gram-positive "
    "bacteria. Nature Microbiology. doi:10.1038/s41564-023-01486-9"
)
CHOU_1994 = (
    "Chou TC, Motzer RJ, Tong Y, Bosl GJ (1994). Computerized quantitation of synergism and "
    "antagonism of taxol, topotecan, and cisplatin against human teratocarcinoma cell growth: a "
    "rational approach to clinical protocol design. Journal of the National Cancer Institute "
    "86:1517-1524. doi:10.1093/jnci/86.20.1517"
)
CHOU_TALALAY = (
    "Chou TC, Talalay P (1984). Quantitative analysis of dose-effect relationships: the combined "
    "effects of multiple drugs or enzyme inhibitors. Advances in Enzyme Regulation 22:27-55. "
    "doi:10.1016/0065-2571(84)90007-4"
)
COCHRAN_COX = "Cochran WG, Cox GM (1957). Experimental Designs, 2nd edition. Wiley."
COKOL = (
    "Cokol M, et al. (2011). Systematic exploration of synergistic drug pairs. Molecular Systems "
    "Biology 7:544. doi:10.1038/msb.2011.71"
)
DUVENAUD = (
    "Duvenaud D, Nickisch H, Rasmussen CE (2011). Additive Gaussian processes. Advances in Neural "
    "Information Processing Systems. arXiv:1112.4394"
)
FANG = (
    "Fang HB, Huang H, Clarke R, Tan M (2016). Predicting multi-drug inhibition interactions "
    "based on signaling networks and single drug dose-response information. Journal of "
    "Computational Systems Biology 2:101."
)
FLOBAK = (
    "Flobak Å, et al. (2015). Discovery of drug synergies in gastric cancer cells predicted by "
    "logical modeling. PLoS Computational Biology 11:e1004426. doi:10.1371/journal.pcbi.1004426"
)
FRAZIER = (
    "Frazier PI, Powell WB, Dayanik S (2009). The knowledge-gradient policy for correlated normal "
    "beliefs. INFORMS Journal on Computing 21:599-613. doi:10.1287/ijoc.1080.0314"
)
GILMOUR = (
    "Gilmour AR, Thompson R, Cullis BR (1995). Average information REML: an efficient algorithm "
    "for variance parameter estimation in linear mixed models. Biometrics 51:1440-1450. "
    "doi:10.2307/2533274"
)
HAFNER = (
    "Hafner M, et al. (2016). Growth rate inhibition metrics correct for confounders in measuring "
    "sensitivity to cancer drugs. Nature Methods 13:521-527. doi:10.1038/nmeth.3853"
)
HICKERNELL = (
    "Hickernell FJ (1998). A generalized discrepancy and quadrature error bound. Mathematics of "
    "Computation 67:299-322. doi:10.1090/S0025-5718-98-00894-1"
)
HOLBECK = (
    "Holbeck SL, et al. (2017). The National Cancer Institute ALMANAC: a comprehensive screening "
    "resource for the detection of anticancer drug pairs with enhanced therapeutic activity. "
    "Cancer Research 77:3564-3576. doi:10.1158/0008-5472.CAN-17-0489"
)
HOLM = (
    "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal "
    "of Statistics 6:65-70."
)
HUANG_FANG_TAN = (
    "Huang H, Fang HB, Tan MT (2018). Experimental design for multi-drug combination studies "
    "using signaling networks. Biometrics 74:538-547. doi:10.1111/biom.12777"
)
IANEVSKI = (
    "Ianevski A, et al. (2019). Prediction of drug combination effects with a minimal set of "
    "experiments. Nature Machine Intelligence 1:568-577. doi:10.1038/s42256-019-0122-4"
)
IBRAGIMOV_MULLER = (
    "Ibragimov R, Müller UK (2010). t-Statistic based correlation and heterogeneity robust "
    "inference. Journal of Business & Economic Statistics 28:453-468. doi:10.1198/jbes.2009.08046"
)
JOSEPH_2015 = (
    "Joseph VR, Gul E, Ba S (2015). Maximum projection designs for computer experiments. "
    "Biometrika 102:371-380. doi:10.1093/biomet/asv002"
)
JOSEPH_2020 = (
    "Joseph VR, Gul E, Ba S (2020). Designing computer experiments with multiple types of "
    "factors: the MaxPro approach. Journal of Quality Technology 52:343-354."
)
KONG_LEE = (
    "Kong M, Lee JJ (2008). A semiparametric response surface model for assessing drug "
    "interaction. Biometrics 64:396-405. doi:10.1111/j.1541-0420.2007.00882.x"
)
KRAEUTLER = (
    "Kraeutler MJ, Soltis AR, Saucerman JJ (2010). Modeling cardiac β-adrenergic signaling with "
    "normalized-Hill differential equations: comparison with a biochemical model. BMC Systems "
    "Biology 4:157. doi:10.1186/1752-0509-4-157"
)
LAUTER = (
    "Läuter J (1996). Exact t and F tests for analyzing studies with multiple endpoints. "
    "Biometrics 52:964-970."
)
LEE_KONG = (
    "Lee JJ, Kong M (2009). Confidence intervals of interaction index for assessing multiple drug "
    "interaction. Statistics in Biopharmaceutical Research 1:4-17. doi:10.1198/sbr.2009.0001"
)
LOEWE = (
    "Loewe S, Muischnek H (1926). Über Kombinationswirkungen. Archiv für experimentelle "
    "Pathologie und Pharmakologie 114:313-326. doi:10.1007/BF01952257"
)
MACKAY = (
    "MacKay DJC (1992). Bayesian interpolation. Neural Computation 4:415-447. "
    "doi:10.1162/neco.1992.4.3.415"
)
MALYUTINA = (
    "Malyutina A, et al. (2019). Drug combination sensitivity scoring facilitates the discovery "
    "of synergistic and efficacious drug combinations in cancer. PLoS Computational Biology "
    "15:e1006752. doi:10.1371/journal.pcbi.1006752"
)
MATHEWS_GRINER = (
    "Mathews Griner LA, et al. (2014). High-throughput combinatorial screening identifies drugs "
    "that cooperate with ibrutinib to kill activated B-cell-like diffuse large B-cell lymphoma "
    "cells. Proceedings of the National Academy of Sciences 111:2349-2354. "
    "doi:10.1073/pnas.1311846111"
)
MEYER = (
    "Meyer CT, et al. (2019). Quantifying drug combination synergy along potency and efficacy "
    "axes. Cell Systems 8:97-108. doi:10.1016/j.cels.2019.01.003"
)
NIEDERDORFER = (
    "Niederdorfer B, et al. (2020). Strategies to enhance logic modeling-based cell line-specific "
    "drug synergy prediction. Frontiers in Physiology 11:862. doi:10.3389/fphys.2020.00862"
)
ODDS = (
    "Odds FC (2003). Synergy, antagonism, and what the chequerboard puts between them. Journal of "
    "Antimicrobial Chemotherapy 52:1. doi:10.1093/jac/dkg301"
)
ONEIL = (
    "O'Neil J, et al. (2016). An unbiased oncology compound screen to identify novel combination "
    "strategies. Molecular Cancer Therapeutics 15:1155-1162. doi:10.1158/1535-7163.MCT-15-0843"
)
SCHOENBERG = (
    "Schoenberg IJ (1938). Metric spaces and completely monotone functions. Annals of Mathematics "
    "39:811-841. doi:10.2307/1968466"
)
SMYTH = (
    "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
    "expression in microarray experiments. Statistical Applications in Genetics and Molecular "
    "Biology 3:3. doi:10.2202/1544-6115.1027"
)
TWAROG = (
    "Twarog NR, Stewart E, Hammill CV, Shelat AA (2016). BRAID: a unifying paradigm for the "
    "analysis of combined drug action. Scientific Reports 6:25523. doi:10.1038/srep25523"
)
VAN_DER_BORGHT = (
    "Van der Borght K, et al. (2017). BIGL: Biochemically Intuitive Generalized Loewe null model "
    "for prediction of the expected combined effect compatible with partial agonism and "
    "antagonism. Scientific Reports 7. doi:10.1038/s41598-017-18068-5"
)
WENDLAND = (
    "Wendland H (1995). Piecewise polynomial, positive definite and compactly supported radial "
    "functions of minimal degree. Advances in Computational Mathematics 4:389-396. "
    "doi:10.1007/BF02123482"
)
WOOTEN = (
    "Wooten DJ, Meyer CT, Lubbock ALR, Quaranta V, Lopez CF (2021). MuSyC is a consensus "
    "framework that unifies multi-drug synergy metrics for combinatorial drug discovery. Nature "
    "Communications 12:4607. doi:10.1038/s41467-021-24789-z"
)
YADAV = (
    "Yadav B, Wennerberg K, Aittokallio T, Tang J (2015). Searching for drug synergy in complex "
    "dose-response landscapes using an interaction potency model. Computational and Structural "
    "Biotechnology Journal 13:504-513. doi:10.1016/j.csbj.2015.09.001"
)
ZHANG = (
    "Zhang JH, Chung TDY, Oldenburg KR (1999). A simple statistical parameter for use in "
    "evaluation and validation of high throughput screening assays. Journal of Biomolecular "
    "Screening 4:67-73. doi:10.1177/108705719900400206"
)
