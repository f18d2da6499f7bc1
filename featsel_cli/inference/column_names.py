"""Conventional column names that indicate a role. Compare them with `to_snake_case(name)`."""

import re

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.strings import normalize_name


def _parse_name_set(space_separated_names: str) -> frozenset[str]:
    return frozenset(space_separated_names.split())


LABEL_NAMES = _parse_name_set(
    """label labels class classes category categories target y tag tags topic sentiment polarity
    outcome class_label class_index class_name 标签 类别 分类 类 情感 標籤 類別 分類 ラベル"""
)
AMBIGUOUS_LABEL_NAMES = _parse_name_set("class category topic tag tags 类别 分类 類別 分類")
"""The subset of `LABEL_NAMES` that is also common for a table's features."""
OUTCOME_NAME_PATTERN = (
    r"(?:is_?|has_|是否)?(?:surviv|churn|fraud|default|attrition|exited|satisf|approved|clicked"
    r"|converted|purchased|repaid|diagnosis|result|response|流失|违约|欺诈|逾期|结果).*"
    r"|(?:.*_)?(?:bad|good)(?:_flag)?|(?:.*_)?(?:target|label|outcome)(?:_.*)?"
)
"""Names of prediction targets, which compete with `AMBIGUOUS_LABEL_NAMES` for the label role."""
TEXT_NAMES = _parse_name_set(
    """text texts review message content tweet sentence body document doc sms article question post
    utterance review_text comment_text 文本 内容 正文 评论 句子 內容 評論 本文 テキスト"""
)
SECONDARY_TEXT_NAMES = _parse_name_set(
    "title headline subject summary abstract description comment 标题 摘要 標題"
)
"""Names that indicate text only if the column's values are mostly distinct."""
ID_NAME_PATTERN = compile_lazily(
    r"(?:.*_)?u?u?id|(?:user|cust|customer|client|member|order|loan|passenger)id|unnamed:_0|#"
    r"|.*(?:[\u4e00-\u9fff]id|编号|序号|证号|卡号|账号|单号|手机号)"
)
SERIAL_NAME_PATTERN = compile_lazily(r"(?:.*_)?(?:idx|index|no|key)|(?:row|account|serial)_?number")
"""Names used for identifiers, but also for quantities such as a price index."""
CODE_NAME_PATTERN = (
    r".*(?:phone|mobile|msisdn|ssn|isbn|imei|code|number|电话|号码?)"
    r"|(?:.*_)?(?:tel|fax|account|card|ean|upc)"
)
"""Names that indicate an identifier only if the values are large, unique integers."""


def to_snake_case(name: str) -> str:
    """Normalize `name` and join its words with underscores: `userID` becomes `user_id`."""
    separated_name = re.sub(r"(?<=[a-z])(?=I[dD]$)", "_", name.strip())
    return re.sub(r"[ -]", "_", normalize_name(separated_name))
