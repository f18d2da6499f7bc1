"""Reads the public tables and mixed data sets in FEATSEL_DATA, which docs/accuracy.md credits.

Each reader returns a DataFrame with the column `label` and, for mixed data, the column `text`.
"""

import pandas as pd
from corpora import get_data_path


def _read_csv(relative_path, **options):
    return pd.read_csv(get_data_path(relative_path), **options)


def _read_unnamed_csv(relative_path):
    """Read a file without a header, whose last column is the label."""
    frame = _read_csv(relative_path, header=None, skipinitialspace=True).add_prefix("x")
    return frame.rename(columns={frame.columns[-1]: "label"})


def _select_columns(frame, label, columns, text=None):
    """Return `columns` of `frame` with the Series `label`, and any `text`, for labeled rows."""
    selected = frame[columns.split()].assign(label=label)
    if text is not None:
        selected["text"] = text
    return selected.dropna(subset=["label"] if text is None else ["label", "text"])


def _keep_frequent_classes(labels, class_count):
    """Return `labels` with all but the `class_count` most frequent classes as missing."""
    return labels.where(labels.isin(labels.value_counts().index[:class_count]))


def read_german_credit():
    return _read_csv("tables/credit.csv").rename(columns={"default": "label"})


def read_bank_churn():
    """Read the bank's customers with their surnames, but without the two identifiers."""
    frame = _read_csv("tables/Churn_Modelling.csv").drop(columns=["RowNumber", "CustomerId"])
    return frame.rename(columns={"Exited": "label"})


def read_titanic():
    frame = _read_csv("tables/titanic.csv")
    return _select_columns(frame, frame["Survived"], "Pclass Sex Age SibSp Parch Fare Embarked")


def read_credit_scoring():
    """Read the 15 original columns, without their binned copies."""
    frame = _read_csv("tables/CleanCreditScoring.csv").iloc[:, :16]
    return frame.rename(columns={"Status": "label"})


def read_bank_marketing():
    """Read the calls without `duration`, which is known only after the outcome."""
    frame = _read_csv("tables/bank-additional-full.csv", sep=";").drop(columns="duration")
    return frame.rename(columns={"y": "label"})


def read_red_wine():
    """Read the red wines, labeled by whether their quality is at least 6."""
    frame = _read_csv("tables/winequality-red.csv", sep=";")
    return frame.drop(columns="quality").assign(label=frame["quality"] >= 6)


def read_chocolate():
    """Read the tasting notes, labeled by whether the rating is at least 3.25."""
    frame = _read_csv("mixed/chocolate.csv")
    frame["cocoa_percent"] = frame["cocoa_percent"].str.rstrip("%").astype(float)
    columns = "company_location review_date country_of_bean_origin cocoa_percent ingredients"
    label = frame["rating"] >= 3.25
    return _select_columns(frame, label, columns, frame["most_memorable_characteristics"])


def read_netflix():
    """Read the titles' descriptions, labeled with the five most frequent age ratings."""
    frame = _read_csv("mixed/netflix_titles.csv")
    frame["length"] = frame["duration"].str.split().str[0].astype(float)
    label = _keep_frequent_classes(frame["rating"], 5)
    return _select_columns(frame, label, "type country release_year length", frame["description"])


def read_horror_movies():
    """Read the plots of movies with at least 10 votes, labeled with the tercile of the vote."""
    frame = _read_csv("mixed/horror_movies.csv").query("vote_count >= 10")
    frame["year"] = frame["release_date"].str[:4].astype(int)
    label = pd.qcut(frame["vote_average"], 3, labels=False)
    columns = "original_language year popularity budget revenue runtime"
    return _select_columns(frame, label, columns, frame["overview"])


def read_ikea():
    """Read the distinct products, labeled with the ten most frequent categories."""
    frame = _read_csv("mixed/ikea.csv").drop_duplicates("item_id")
    label = _keep_frequent_classes(frame["category"], 10)
    columns = "price other_colors depth height width"
    return _select_columns(frame, label, columns, frame["short_description"])


def read_board_games():
    """Read the games' descriptions, labeled with the tercile of the average rating."""
    frame = _read_csv("mixed/board_games.csv")
    label = pd.qcut(frame["average_rating"], 3, labels=False)
    columns = "min_players max_players min_age playing_time year_published users_rated"
    return _select_columns(frame, label, columns, frame["description"])


def read_animal_rescues():
    """Read the fire brigade's notes, labeled with the four most frequent property categories."""
    frame = _read_csv("mixed/animal_rescues.csv")
    label = _keep_frequent_classes(frame["property_category"], 4)
    columns = "cal_year pump_hours_total animal_group_parent originof_call borough"
    return _select_columns(frame, label, columns, frame["final_description"])


def read_ufo_sightings():
    """Read the reports, labeled with the five most frequent shapes."""
    frame = _read_csv("mixed/ufo_sightings.csv")
    frame["hour"] = frame["date_time"].str[-5:-3].astype(int)
    label = _keep_frequent_classes(frame["ufo_shape"], 5)
    columns = "state country encounter_length latitude longitude hour"
    return _select_columns(frame, label, columns, frame["description"])


TABLE_READERS = {
    "German credit": read_german_credit,
    "Bank churn": read_bank_churn,
    "Titanic": read_titanic,
    "Adult": lambda: _read_unnamed_csv("tables/adult-test.csv"),
    "Pima diabetes": lambda: _read_unnamed_csv("tables/pima-indians-diabetes.csv"),
    "Credit scoring": read_credit_scoring,
    "Bank marketing": read_bank_marketing,
    "Red wine": read_red_wine,
    "Phoneme": lambda: _read_unnamed_csv("tables/phoneme.csv"),
    "Mammography": lambda: _read_unnamed_csv("tables/mammography.csv"),
}
MIXED_READERS = {
    "Chocolate": read_chocolate,
    "Netflix": read_netflix,
    "Horror movies": read_horror_movies,
    "IKEA": read_ikea,
    "Board games": read_board_games,
    "Animal rescues": read_animal_rescues,
    "UFO sightings": read_ufo_sightings,
}
