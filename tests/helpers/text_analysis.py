"""Tokenizes one text, and provides sample texts for the tests of text analysis."""

from featsel_cli.text.analyzer import TextAnalyzer
from featsel_cli.workflows.settings import Settings

CHINESE_REVIEWS = [("好", "这家的宫保鸡丁很香"), ("好", "宫保鸡丁分量很足"), ("差", "米饭是凉的")]
CHINESE_ENGLISH_TSV = "label\ttext\n" + "a\t我们讨论云台相机 running\nb\t今天天气很好 jumps\n" * 10
MULTIPART_EMAIL = (
    "From: a@b.org\r\nSubject: =?gb2312?b?xOO6ww==?= hi\r\n"
    'Content-Type: multipart/alternative; boundary="x"\r\n\r\n--x\r\n'
    "Content-Type: text/plain; charset=latin-1\r\nContent-Transfer-Encoding: Quoted-Printable\r\n"
    "\r\ncaf=E9 lo=\r\nng\r\n--x\r\nContent-Type: text/html\r\n\r\n<p>twice</p>\r\n--x--\r\n"
)
"""A message with an encoded subject, a quoted-printable text part and an HTML alternative."""
COMMON_WORDS_BY_LANGUAGE = {
    "ar": "في من على أن إلى أو",
    "bg": "на и да се че",
    "ca": "de la que del més això",
    "cs": "a se na že být",
    "da": "og er på så kan",
    "de": "der die und für über",
    "el": "και το να της είναι ότι από",
    "en": "the of and",
    "es": "de la que más también",
    "fa": "و در به از که این",
    "fi": "ja on että myös",
    "fr": "de le à été où",
    "gu": "છે અને આ માટે",
    "he": "את של על זה הוא",
    "hi": "के है में की और",
    "hu": "a az és is ők előtt",
    "id": "yang dan di untuk",
    "it": "di che è più perché",
    "ja": "の に は て た",
    "ko": "그리고 그러나 및 이",
    "ms": "yang dan di untuk",
    "nb": "og på å være",
    "nl": "de het een van",
    "pl": "i się że już być",
    "pt": "de que não você são",
    "ro": "și şi în să că",
    "ru": "и в на что это",
    "sk": "a sa že aj keď",
    "sv": "och är på för",
    "tr": "ve bir şey bazı için değil",
    "uk": "і на що це від",
    "vi": "và của là được",
    "zh": "的 了 是",
}


def tokenize_text(text, **options):
    """Return the tokens of `text`. `options` are keywords of the Python API."""
    analyzer_options = Settings.from_options(**options).resolve_analyzer_options()
    return TextAnalyzer(analyzer_options).tokenize([text])[0]
