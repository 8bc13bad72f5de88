"""All that the offline model says in its own words."""

import re

from deskhand.models.offline.fields import Field
from deskhand.models.offline.words import spaced
from deskhand.state.language import Language

SENTENCES = {
    "hello": ("Hello! How can I help?", "Bonjour ! Comment puis-je vous aider ?"),
    "thanks": ("You're welcome.", "Je vous en prie."),
    "noted": ("Understood. Is there anything else?", "C'est noté. Puis-je vous aider pour autre chose ?"),
    "nothing": ("I found nothing on that in the documents.{offer}", "Je n'ai rien trouvé dans les documents.{offer}"),
    "offer": (" You can ask to speak to a person.", " Vous pouvez demander à parler à un conseiller."),
    "quote": ("From {source} [{id}]:\n\n{text}", "D'après {source} [{id}] :\n\n{text}"),
    "go_on": ("Do you mean “{what}”?", "Voulez-vous dire « {what} » ?"),
    "cannot_undo": ("I can only take back a waiting request.", "Je ne peux retirer qu'une demande en attente."),
    "ask": ("What is the {label}?", "Que dois-je indiquer comme {label} ?"),
    "prose": ("Can you tell me what this is about?", "Pouvez-vous me dire de quoi il s'agit ?"),
    "currency": (
        "I only take amounts in {code}. How much is that?",
        "Je ne prends que des {code}. Combien cela fait-il ?",
    ),
    "date": ("day and month", "jour et mois"),
    "all": ("a figure, or “all”", "un chiffre, ou « tout »"),
    "too_complex": ("That needs a language model.", "Cela demande un modèle de langage."),
    "found": ("Here is what I found:", "Voici ce que j'ai trouvé :"),
    "empty": ("I found nothing.", "Je n'ai rien trouvé."),
    "done": ("Done.", "C'est fait."),
    "failed": ("That did not work.", "Cela a échoué."),
    "True": ("yes", "oui"),
    "False": ("no", "non"),
}
# Common names of fields and states: the name, plain English if that differs, and French.
_GLOSSARY = """id:number:numéro|order id:order number:numéro de commande|ticket id:ticket number:numéro de ticket
refund id:refund number:numéro de remboursement|sku:product reference:référence du produit|name:nom|price:prix
amount:montant|quantity:quantité|status:état|created at:date:date|title:titre|items:articles
tracking number:numéro de suivi|estimated delivery:livraison prévue|delivery:livraison|refunded:remboursé
subtotal:sous-total|category:catégorie|priority:priorité|promo code:code promo|availability:disponibilité
unit price:prix unitaire|since:depuis|days:jours|start date:first day:premier jour|end date:last day:dernier jour
leave type:kind of leave:type de congé|expense date:date de la dépense|days left:jours restants
days available:jours disponibles|booked:posés|waiting:en attente|reports:notes de frais|processing:en préparation
shipped:expédiée|delivered:livrée|low:basse|cancelled:annulée|in stock:en stock|out of stock:épuisé
pre order:précommande|open:ouvert|resolved:résolu|high:haute|medium:moyenne|operational:en service|degraded:dégradé
down:en panne|approved:validé|paid:payé|sick:maladie|unpaid:sans solde|travel:transport|meals:repas
lodging:hébergement|supplies:fournitures|other:autre|technical:technique|billing:facturation|account:compte
product:produit|items count:items:articles"""
_LABELS = {row[0]: row[-2:] for row in (each.split(":") for each in re.split(r"[|\n]", _GLOSSARY))}


def say(key: str, language: Language, **values: str) -> str:
    return SENTENCES[key][language == "fr"].format(**values)


def label(name: str, language: Language, default: str | None = None) -> str:
    return _LABELS.get(spaced(name), [default or spaced(name)] * 2)[language == "fr"]


def question(field: Field, language: Language, currency: str) -> tuple[str, dict[str, str]]:
    hint = ", ".join(label(str(choice), language) for choice in field.choices)
    if field.kind == "date" or (field.kind in ("number", "integer") and field.schema.get("default", 0) is None):
        hint = say("date" if field.kind == "date" else "all", language)
    key = "prose" if field.kind == "prose" else "currency" if currency else "ask"
    return key, {"label": label(field.name, language) + (hint and f" ({hint})"), "code": currency}
