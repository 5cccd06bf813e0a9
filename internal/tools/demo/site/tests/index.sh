sh pages/index.sh | grep -q "The corner shop"
