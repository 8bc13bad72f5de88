"""Sample requests for each tool and workflow, from which the offline model learns what it is for."""

SEARCH = (
    "I'm looking for a wireless speaker",
    "Do you sell backpacks?",
    "I need a pair of gloves",
    "Show me clothing under 80 euros",
    "Find books between 10 and 30 euros",
    "What sports products do you have in stock?",
    "Search the catalogue for a kettle",
    "Do you have any headphones?",
    "List the electronics on pre-order",
    "Je cherche une enceinte sans fil",
    "Vendez-vous des sacs à dos ?",
    "Il me faut une paire de gants",
    "Montrez-moi les vêtements à moins de 80 euros",
    "Trouvez des livres entre 10 et 30 euros",
    "Quels produits de sport avez-vous en stock ?",
    "Recherchez une bouilloire dans le catalogue",
    "Avez-vous des casques ?",
    "Listez l'électronique en précommande",
)

DETAILS = (
    "Tell me more about ELEC120",
    "Show the details of product VET310",
    "How much does MAIS204 cost?",
    "What is the price of LIV077?",
    "What are the features and specs of ELEC120?",
    "Describe this item, I need more information",
    "Dites-m'en plus sur ELEC120",
    "Affichez les détails du produit VET310",
    "Combien coûte MAIS204 ?",
    "Quel est le prix de LIV077 ?",
    "Quelles sont les caractéristiques de ELEC120 ?",
    "Décrivez cet article, je veux sa fiche et plus d'informations",
)

STOCK = (
    "Is ELEC120 in stock?",
    "How many VET310 are left?",
    "Is MAIS204 still available?",
    "Check the availability of LIV077",
    "Is ELEC120 sold out, or do some units remain?",
    "ELEC120 est-il en stock ?",
    "Combien reste-t-il de VET310 ?",
    "MAIS204 est-il encore disponible ?",
    "Vérifiez la disponibilité de LIV077",
    "ELEC120 est-il épuisé, ou en reste-t-il des exemplaires ?",
)

VIEW_CART = (
    "Show my cart",
    "What's in my basket?",
    "How much is in my cart so far?",
    "Let me see the contents of my shopping bag",
    "What is my basket total?",
    "Affichez mon panier",
    "Qu'y a-t-il dans mon panier ?",
    "À combien s'élève mon panier ?",
    "Je voudrais voir le contenu de mon panier",
    "Quel est le total de mon panier ?",
)

ADD_TO_CART = (
    "Add a product to my cart",
    "Add ELEC120 to my cart",
    "Put 2 VET310 in my basket",
    "Please add three MAIS204",
    "Can you put LIV077 in the cart?",
    "Add 4 ELEC120 to the basket",
    "Ajoutez un produit à mon panier",
    "Ajoutez ELEC120 à mon panier",
    "Mettez 2 VET310 dans mon panier",
    "Merci d'ajouter trois MAIS204",
    "Pouvez-vous mettre LIV077 au panier ?",
    "Rajoute un ELEC120, mets-le dans le panier",
)

REMOVE_FROM_CART = (
    "Remove a product from my cart",
    "Remove ELEC120 from my cart",
    "Take VET310 out of my basket",
    "Pull one out, that is too many",
    "Delete MAIS204 from the basket",
    "Drop 2 LIV077 from my cart",
    "Please remove all ELEC120",
    "Retirez un produit de mon panier",
    "Retirez ELEC120 de mon panier",
    "Enlevez VET310 du panier",
    "Supprimez MAIS204 de mon panier",
    "Retire 2 LIV077 du panier",
    "Merci d'enlever tous les ELEC120",
)

PURCHASE = (
    "I want to buy ELEC120",
    "Order 2 VET310 with express delivery",
    "Buy three MAIS204 with the promo code SPRING25",
    "I'll take one LIV077",
    "I will take two ELEC120",
    "Place an order for ELEC120",
    "I'd like to purchase this product now",
    "Je veux acheter ELEC120",
    "Commandez 2 VET310 en livraison express",
    "Achetez trois MAIS204 avec le code promo SPRING25",
    "Je prends un LIV077",
    "Je voudrais commander ELEC120",
    "Je souhaite acheter ce produit maintenant",
)

CHECKOUT = (
    "Check out my cart",
    "I want to pay for my basket",
    "Order everything in my cart with express delivery",
    "Proceed to checkout with the promo code SPRING25",
    "Buy what is in my basket",
    "Validez mon panier",
    "Je veux payer mon panier",
    "Commandez tout mon panier en livraison express",
    "Je souhaite passer au paiement avec le code promo SPRING25",
    "Je voudrais finaliser ma commande et régler le panier",
)
