echo "<h1>The corner shop</h1>"
