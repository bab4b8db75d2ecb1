-- Laziness, collection, deep recursion, exceptions, threads, floats, large integers and calls to and from C.
import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Array.ST
import Data.Array.Unboxed
import Data.Bits
import Data.IORef
import Data.List
import qualified Data.Map as Map
import Foreign hiding (newArray)
import Foreign.C

data Term = Number Double | Term :+ Term | Term :* Term | Negated Term deriving (Eq, Ord, Read, Show)

value :: Term -> Double
value (Number x) = x
value (a :+ b) = value a + value b
value (a :* b) = value a * value b
value (Negated a) = negate (value a)

term :: Int -> Term
term n | n < 2 = Number (fromIntegral n + 0.25)
       | even n = term (n - 1) :+ Negated (term (n - 2))
       | otherwise = term (n - 2) :* Number 0.5

sieve :: Int -> UArray Int Bool
sieve n = runSTUArray $ do
  prime <- newArray (2, n) True
  forM_ [2 .. n] $ \i -> readArray prime i >>= \p -> when p $ forM_ [2 * i, 3 * i .. n] $ \j -> writeArray prime j False
  return prime

{-# NOINLINE many #-}
many :: Int -> Int -> Int -> Int -> Int -> Int -> Int -> Int -> Float -> Float -> Double -> Double -> Double
many 0 b c d e f g h x y z w = fromIntegral (b + c + d + e + f + g + h) + realToFrac (x + y) + z + w
many a b c d e f g h x y z w = many (a - 1) c d e f g h (b `xor` a) y (x / 2 + 1) w (sqrt z + 1)

type Order = Ptr CInt -> Ptr CInt -> IO CInt
foreign import ccall "wrapper" wrap :: Order -> IO (FunPtr Order)
foreign import ccall "qsort" qsort :: Ptr CInt -> CSize -> CSize -> FunPtr Order -> IO ()
foreign import ccall unsafe "hypot" hypot :: Double -> Double -> Double

main :: IO ()
main = do
  let random = iterate (\x -> (x * 1103515245 + 12345) .&. 0x7fffffff) (1 :: Int)
  print (Map.toList (Map.fromListWith (+) [(x `mod` 7, x `div` 1000) | x <- take 300000 random]))
  print (foldr (+) 0 [1 .. 2000000 :: Int], sort (take 100000 random) !! 50000)
  print (length (filter id (elems (sieve 1000000))), product [1 .. 60 :: Integer])
  print (value (term 25), read (show (term 8)) == term 8, many 1000000 1 2 3 4 5 6 7 1 2 3 4, hypot 3 4)
  try (evaluate (1 `div` (head random - 1))) >>= \outcome -> print (outcome :: Either ArithException Int)
  count <- newIORef (0 :: Int)
  done <- replicateM 8 newEmptyMVar
  forM_ done $ \flag -> forkIO $
    replicateM_ 10000 (atomicModifyIORef' count (\n -> (n + 1, ())) >> yield) >> putMVar flag ()
  mapM_ takeMVar done >> readIORef count >>= print
  order <- wrap (\a b -> (-) <$> peek a <*> peek b)
  withArrayLen (map (fromIntegral . (`mod` 100)) (take 10 random)) $ \n p ->
    qsort p (fromIntegral n) 4 order >> peekArray n p >>= print
