"""Cross-validates featsel's model and its peers on tables and on mixed data.

A scorer takes the training and test DataFrames of `table_sets`, and returns the test metric.
"""

import numpy as np
from reporting import print_header, print_row
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from featsel_cli import train_model

MAX_ROW_COUNT = 5000
FOLD_COUNT = 3
SELECTION_SIZE = 1000
MIN_CATEGORY_ROWS = 6
"""ColumnTransformer pools the categories on fewer rows, which is featsel's threshold too."""
MIN_CATEGORY_FRACTION = 0.01
"""optbinning pools the categories on a smaller fraction of the rows."""


def list_columns(frame):
    """Return the names of the numeric and of the categorical feature columns of `frame`."""
    features = frame.drop(columns=["label", "text"], errors="ignore")
    return list(features.select_dtypes("number")), list(features.select_dtypes(exclude="number"))


def score_featsel_auc(train, test):
    """Return the ROC AUC of the signed margins of a model of all columns."""
    predictions = train_model(train, label="label", table=True, top="100%").predict(test)
    signs = np.where(predictions["predicted"] == 1, 1, -1)
    return roc_auc_score(test["label"], signs * predictions["margin"])


def score_optbinning_auc(train, test):
    """Return the ROC AUC of logistic regression on optbinning's weights of evidence.

    As in a scorecard, missing values get their own weight, and infrequent categories share a bin.
    A column with only those, such as surnames, is dropped, since optbinning rejects it.
    """
    from optbinning import BinningProcess

    numeric, categorical = list_columns(train)
    categorical = [
        name
        for name in categorical
        if train[name].value_counts(normalize=True).max() > MIN_CATEGORY_FRACTION
    ]
    names = numeric + categorical
    binning = BinningProcess(
        names,
        categorical_variables=categorical,
        binning_fit_params={name: {"cat_cutoff": MIN_CATEGORY_FRACTION} for name in categorical},
        binning_transform_params={name: {"metric_missing": "empirical"} for name in names},
    )
    train_X, test_X = (
        frame[names].astype(dict.fromkeys(categorical, object)) for frame in (train, test)
    )
    pipeline = make_pipeline(binning, LogisticRegression(max_iter=1000))
    pipeline.fit(train_X, train["label"])
    return roc_auc_score(test["label"], pipeline.decision_function(test_X))


def score_featsel_f1(train, test, **selection_options):
    """Return the macro-F1 of a model of the selected terms and columns."""
    model = train_model(train, label="label", text="text", table=True, **selection_options)
    return f1_score(test["label"], model.predict(test)["predicted"], average="macro")


def score_column_transformer_f1(train, test):
    """Return the macro-F1 of a class-weighted SVM on tf-idf, scaled numbers and categories."""
    numeric, categorical = list_columns(train)
    one_hot = OneHotEncoder(min_frequency=MIN_CATEGORY_ROWS, handle_unknown="infrequent_if_exist")
    transformer = ColumnTransformer(
        [
            ("text", TfidfVectorizer(sublinear_tf=True), "text"),
            (
                "numeric",
                make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
                numeric,
            ),
            ("categorical", one_hot, categorical),
        ]
    )
    pipeline = make_pipeline(transformer, LinearSVC(dual=False, class_weight="balanced"))
    pipeline.fit(train, train["label"])
    return f1_score(test["label"], pipeline.predict(test), average="macro")


TABLE_SCORERS = {"featsel": score_featsel_auc, "optbinning": score_optbinning_auc}
MIXED_SCORERS = {
    "featsel": lambda train, test: score_featsel_f1(train, test, top="100%"),
    f"featsel, {SELECTION_SIZE:,} features": lambda train, test: score_featsel_f1(
        train, test, top=SELECTION_SIZE
    ),
    "ColumnTransformer": score_column_transformer_f1,
}


def cross_validate(frame, scorers):
    """Return the mean of each of `scorers` over seeded stratified folds of `frame`."""
    frame = frame.assign(label=frame["label"].factorize(sort=True)[0])
    folds = StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=0).split(frame, frame["label"])
    scores = [
        [score(frame.iloc[train_indices], frame.iloc[test_indices]) for score in scorers]
        for train_indices, test_indices in folds
    ]
    return np.mean(scores, axis=0)


def print_comparison(title, readers, scorers):
    """Print a row of `scorers` for each data set of `readers` that is present, and their means."""
    print(f"\n{title}\n")
    print_header("Data", "Rows", *scorers)
    rows = []
    for name, read_frame in readers.items():
        try:
            frame = read_frame()
        except FileNotFoundError as error:
            print_row(name, f"skipped: no {error.filename}", *[""] * len(scorers))
            continue
        frame = frame.sample(min(len(frame), MAX_ROW_COUNT), random_state=0)
        rows.append(cross_validate(frame, scorers.values()))
        print_row(name, f"{len(frame):,}", *rows[-1])
    if rows:
        print_row("Mean", "", *np.mean(rows, axis=0))
